"""Trains two networks without and with `Balances.penalty`, and rewrites docs/training.md's tables.

What is already in the folder is used again, the simulation of `benchmarks.trained` included.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

import wxaudit
from benchmarks.trained.environment import ROOT, run, simulate
from benchmarks.trained.pages import rewrite, table
from wxaudit.physics.core.constants import GRAVITY

PAGE = ROOT / "docs" / "training.md"
NAMES, LOSSES = ("patches", "stretched"), ("without", "with")
ERRORS = {
    "500 hPa height, m": ("geopotential", 500, GRAVITY),
    "850 hPa temperature, K": ("temperature", 850, 1),
    "250 hPa u, m/s": ("u", 250, 1),
}
LEADS = (6, 72)
BALANCES = ("hydrostatic", "geostrophic", "thermal_wind", "nonlinear_balance")
REGIMES = ("cyclone", "jet", "front")


def scores(report: wxaudit.Report, control: wxaudit.Report) -> dict[str, str]:
    """RMSE, and sharpness and balances over the simulation's own."""
    rmse = {(s.variable, s.level_hpa, s.lead_hours): s.rmse for s in report.skill}
    found = {
        f"RMSE at +{lead} h: {title}": f"{rmse[variable, level, lead] / unit:#.3g}"
        for title, (variable, level, unit) in ERRORS.items()
        for lead in LEADS
    }
    for variable in ("geopotential", "u"):
        ours, theirs = (sharpness(side, variable) for side in (report, control))
        found[f"Sharpness of {variable} at +{LEADS[-1]} h, ratio"] = f"{ours / theirs:.2f}"
    ours, theirs = report.scalars(), control.scalars()
    for name in BALANCES:
        found[f"`{name}`, ratio"] = f"{ours[f'{name}/all'] / theirs[f'{name}/all']:.2f}"
    kinds = ", ".join(dict.fromkeys(f"`{finding.kind}`" for finding in report.findings))
    return found | {"Verdict": f"**{report.verdict}**" + f": {kinds}" * bool(kinds)}


def sharpness(report: wxaudit.Report, variable: str) -> float:
    """The mean of the rows at the last lead: one for each zone that has lines of points."""
    wanted = "sharpness", "main", variable, LEADS[-1], None
    rows = (r for r in report.results if r.value is not None)
    return float(
        np.mean(
            [
                r.value
                for r in rows
                if (r.check, r.metric, r.variable, r.lead_hours, r.level_hpa) == wanted
            ]
        )
    )


def extremes(report: wxaudit.Report) -> dict[str, str]:
    """The ratios to the simulation in the table of extremes, in the fine zone if there is one."""
    found = {(e.check, e.regime): e for e in report.extremes if e.zone in ("all", "fine")}
    return {
        f"`{check}` in `{regime}`": "{:.2f} ({:.2f}-{:.2f})".format(row.ratio, *row.ratio_interval)
        for check in BALANCES
        for regime in REGIMES
        if (row := found.get((check, regime))) and row.ratio_interval
    }


def audited(folder: Path) -> dict[str, dict[str, dict[str, str]]]:
    """By loss and table, the cells of one network and seed."""
    simulation = sorted(folder.glob("simulation_*.nc"))
    control, cells = wxaudit.audit(simulation), {}
    seconds = json.loads((folder / "seconds.json").read_text())
    for loss in LOSSES:
        report = wxaudit.audit(sorted(folder.glob(f"{loss}_*.nc")), simulation)
        cost = {"Training, CPU s": f"{seconds[loss]:.0f}"}
        cells[loss] = {"scores": scores(report, control) | cost, "extremes": extremes(report)}
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m " + __spec__.name, description=__doc__)
    parser.add_argument("folder", type=Path, help="for the data and the networks' forecasts")
    parser.add_argument("--updates", type=int, default=3000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    folder = args.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    simulate(folder)
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for name in NAMES:
        for seed in args.seeds:
            own = folder / f"{name}-{seed}-{args.updates}"
            if not (own / "seconds.json").exists():
                run(folder, "train_twice", name, seed, args.updates)
            for loss, found in audited(own).items():
                for section, cells in found.items():
                    for title, cell in cells.items():
                        tables[section][title][f"`{name}`, {loss}"].append(cell)
    columns = [f"`{name}`, {loss}" for name in NAMES for loss in LOSSES]

    def rows(section: str) -> list[str]:
        return [
            " | ".join([title, *("; ".join(dict.fromkeys(cells[c])) or "-" for c in columns)])
            for title, cells in tables[section].items()
        ]

    rewrite(PAGE, {section: table(["", *columns], rows(section)) for section in tables})


if __name__ == "__main__":
    main()
