"""Plain maps of each network beside the simulation, which use nothing of wxaudit."""

from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

NAMES = ("convolutional", "patches", "stretched")


def draw(folder: Path, path: Path, name: str, lead: int = 8) -> None:
    """Fields at +48 h, and their errors."""
    ours, theirs = (
        xr.load_dataset(folder / f"{name}{end}.nc").isel(time=lead) for end in ("", "_simulation")
    )
    figure = Figure((12, 6.5), layout="constrained")
    panels = figure.subplots(3, 3, sharex=True, sharey=True)
    for row, (variable, level) in zip(panels, (("z", 500), ("t", 850), ("v", 250)), strict=True):
        right, made = (side[variable].sel(level=level) for side in (theirs, ours))
        error = float(np.abs(made - right).quantile(0.995))
        span = {"vmin": float(right.min()), "vmax": float(right.max())}
        signed = {"vmin": -error, "vmax": error, "cmap": "RdBu_r"}
        shown = ("simulation", right, span), (name, made, span), ("error", made - right, signed)
        for axes, (title, field, style) in zip(row, shown, strict=True):
            if "cell" in field.dims:
                image = axes.tripcolor(field.longitude, field.latitude, field, **style)
                axes.set(xlim=(120, 240), ylim=(15, 80))
            else:
                image = axes.pcolormesh(field.longitude, field.latitude, field, **style)
            axes.set_title(f"{variable} at {level} hPa: {title}", size=9)
            figure.colorbar(image, ax=axes)
    figure.savefig(path, dpi=90)
