"""Grid-scale variation: x - (a local quadratic fit to x), for each variable x."""

from collections.abc import Iterator

from ...core.arrays import Field
from ...core.settings import Settings
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ..contract import Check, LevelBarrier, Metric, Residual
from ..evidence import Evidence
from ..readings import Reading
from ..shared.levels import each_level, require_any
from . import ripples
from .seam import step_reading
from .small_scales import AMPLITUDES, SmallScales

WIND_COMPONENTS = {name for winds in ripples.WINDS.values() for name in winds.components}


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    require_any(forecast, AMPLITUDES)


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:
    for level, names in each_level(snapshot, AMPLITUDES):
        yield LevelBarrier(level)
        for name, scales in zip(names, snapshot.small_scales_of(names, level), strict=True):
            yield from _residuals(snapshot, name, level, *scales)


def _residuals(
    snapshot: Snapshot, name: str, level: float | None, finest: Field, grid: Field, octave: Field
) -> Iterator[Residual]:
    parts = {"finest": (finest,), "middle": (grid - finest,)}
    if name in WIND_COMPONENTS:
        parts["whole"] = (snapshot.sampled(name, level),)
    yield Residual((grid,), level, variable=name, parts=parts, sampled=True)
    # The octave's window is wider, so the ratio needs the grid band on the same, fewer points.
    parts = {"inner": (grid,)}
    yield Residual((octave,), level, variable=name, metric="octave", parts=parts, sampled=True)
    if snapshot.grid.kind == "stretched" and name in ("geopotential", "mslp"):
        step = snapshot.grid.seam_step(snapshot.field(name, level))
        yield Residual((step,), level, variable=name, metric="seam_step")


def read(evidence: Evidence) -> Iterator[Reading]:
    small_scales = SmallScales(evidence)
    for address in evidence.addresses("noise"):
        yield from small_scales.readings(address)
        yield from ripples.readings(evidence, address, small_scales.rounding)
    steps = (
        step_reading(evidence, address) for address in evidence.addresses("noise", "seam_step")
    )
    yield from filter(None, steps)


NOISE = Check(
    name="noise",
    rank=100,
    title="Grid-scale variation",
    equation="the field minus a local quadratic fit that keeps wavelengths over about 6 spacings",
    citation="After the box-mean filter of Pasquini et al., arXiv:2604.01454",
    inputs=(),
    metrics={
        "main": Metric("Amplitude at wavelengths under about 6 spacings", None, kind="noise"),
        "octave_ratio": Metric(
            "That amplitude over the amplitude at 6 to 12 spacings",
            "1",
            formula=lambda sums: sums["inner"].rms / sums["octave"].rms,
        ),
        "finest_ratio": Metric(
            "Amplitude under 3.5 spacings over the amplitude at 3.5 to 6",
            "1",
            formula=lambda sums: sums["finest"].rms / sums["middle"].rms,
        ),
        "seam_step": Metric("Mean step from the coarse mesh up to the fine one", None, "mean"),
    },
    evaluate=evaluate,
    read=read,
    require=require,
    across_grids="never",
)
