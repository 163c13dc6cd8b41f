"""Simulates, trains three networks, audits them, and rewrites the results in docs/trained.md.

What is already in the folder is used again. PyTorch and Dinosaur go into a virtual environment
there, since the product needs neither.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr
from PIL import Image

import wxaudit
from benchmarks.trained.environment import ROOT, run, simulate
from benchmarks.trained.layout import FINE_POINTS, STEP_HOURS
from benchmarks.trained.pages import brief, rewrite, table
from benchmarks.trained.plain import NAMES, draw

PAGE, IMAGES = ROOT / "docs" / "trained.md", ROOT / "docs" / "images"
WORKED, SCORED_LEADS, PICTURE_WIDTH = "patches", (24, 72), 1100


def make(folder: Path, minutes: float) -> None:
    simulate(folder, 0.8 * minutes)
    for name in NAMES:
        if not (folder / f"{name}.json").exists():
            run(folder, "train", name, minutes)


def errors(folder: Path, name: str) -> Iterator[str]:
    """Of the height at 500 hPa in m, and of no change at all, with plain NumPy."""
    ours, right = (
        xr.load_dataset(folder / f"{name}{end}.nc").z.sel(level=500) / 9.80665
        for end in ("", "_simulation")
    )
    weight = np.cos(np.radians(right.latitude))
    if "cell" in right.dims:
        weight = weight * (np.arange(weight.size) < FINE_POINTS)
    for lead in SCORED_LEADS:
        then = right[lead // STEP_HOURS]
        made, still = (
            float(np.sqrt(((guess - then) ** 2).weighted(weight).mean()))
            for guess in (ours[lead // STEP_HOURS], right[0])
        )
        yield f"{made:.0f} ({still:.0f})"


def keep_picture(source: Path, name: str) -> None:
    picture = Image.open(source).convert("RGB")
    picture.thumbnail((PICTURE_WIDTH, PICTURE_WIDTH))
    picture.quantize(128).save(IMAGES / name, optimize=True)


def sections(folder: Path) -> dict[str, list[str]]:
    scores, verdicts, findings = [], [], []
    for name in NAMES:
        network, simulation = (folder / f"{name}{end}.nc" for end in ("", "_simulation"))
        record = json.loads((folder / f"{name}.json").read_text())
        sizes = f"{record['parameters']:,}", f"{record['updates']:,}"
        scores.append(" | ".join([name, *sizes, *errors(folder, name)]))
        with tempfile.TemporaryDirectory() as scratch:
            figures = Path(scratch) if name == WORKED else None
            alone, compared = (
                wxaudit.audit(network),
                wxaudit.audit(network, simulation, figures=figures),
            )
            control = wxaudit.audit(simulation)
            verdicts.append(" | ".join([name, *map(brief, (alone, compared, control))]))
            if figures:
                findings = [f"- **{f.severity}, `{f.kind}`.** {f.message}" for f in alone.findings]
                keep_picture(min(figures.glob("finding-*_1_*.png")), "trained-audit.png")
                draw(folder, figures / "plain.png", name)
                keep_picture(figures / "plain.png", "trained-plain.png")

    leads = [f"RMSE at +{lead} h" for lead in SCORED_LEADS]
    audits = ["With no reference", "Against the simulation", "The simulation itself, on that grid"]
    return {
        "scores": table(["Network", "Weights", "Updates", *leads], scores),
        "verdicts": table(["Network", *audits], verdicts),
        "findings": findings,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trained", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the data and the networks' forecasts")
    parser.add_argument("--minutes", type=float, default=5, help="of CPU time, for each network")
    args = parser.parse_args()
    folder = args.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    make(folder, args.minutes)
    rewrite(PAGE, sections(folder))


if __name__ == "__main__":
    main()
