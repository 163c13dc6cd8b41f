"""`Balances.scalars` against `report.scalars()`, on every sound dataset that has a balance."""

from collections import defaultdict

import numpy as np

import wxaudit
from benchmarks.norms.datasets import opened, sound_datasets, usual_folders
from benchmarks.tables import print_table
from tests.support.batches import Rectangular, audited, balances_of, fields_of
from wxaudit.physics.grids.building import grid_for
from wxaudit.physics.training.balances import USUAL_SIZES


def main() -> None:
    rows, sizes = [], defaultdict(list)
    for dataset in sound_datasets(usual_folders()):
        forecast = Rectangular(opened(dataset))
        if not forecast.levels:
            continue
        try:
            ours = balances_of(forecast).scalars(fields_of(forecast))
        except wxaudit.InputError as error:
            print(f"{dataset.name}: {error}")
            continue
        theirs = audited(forecast)
        apart = {name: abs(ours[name] / theirs[name] - 1) for name in ours.keys() & theirs.keys()}
        worst, kind = max(apart, key=apart.__getitem__), grid_for(forecast.geometry).kind
        unmatched = " ".join(sorted(ours.keys() ^ theirs.keys()))
        rows.append([dataset.name, kind, len(apart), f"{apart[worst]:.4%}", worst, unmatched])
        for balance in USUAL_SIZES:
            if f"{balance}/all" in ours and dataset.source != "wave":
                sizes[balance].append(ours[f"{balance}/all"])
    print_table(["Dataset", "Grid", "Values", "Worst", "Which", "Only one has"], rows)
    print(f"{sum(row[2] for row in rows)} values of {len(rows)} datasets\n")
    print_table(
        ["Balance", "Real datasets", "Median RMS", "Usual size in the penalty"],
        ([n, len(v), f"{np.median(v):.3g}", USUAL_SIZES[n]] for n, v in sizes.items()),
    )


if __name__ == "__main__":
    main()
