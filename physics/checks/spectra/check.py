"""Kinetic energy and the variance of geopotential, by wavelength."""

from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...features.spectra.cosines import FEWEST_SPACINGS
from ...features.spectra.transforms import spectra_of
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, LevelBarrier, Measured, Measurement, Output, Summary
from ..shared.tables import nearest_level
from . import scales
from .reporting import summary_of

LEVELS = (500, 250)  # clear of nearly all terrain, and at the jet
ALOFT = {"wind": ("u", "v"), "geopotential": ("geopotential",)}
AT_THE_SURFACE = {"wind": ("u10", "v10"), "mslp": ("mslp",)}


def _fields(dataset: Dataset) -> list[tuple[str, tuple[str, ...], float | None]]:
    """Quantity, variables and level, from the ground up; the surface only if nothing is aloft."""
    aloft = {
        (nearest_level(levels, wanted), quantity)
        for quantity, names in ALOFT.items()
        if (levels := dataset.levels(*names))
        for wanted in LEVELS
    }
    if aloft:
        return [(quantity, ALOFT[quantity], at) for at, quantity in sorted(aloft, reverse=True)]
    held = dataset.forecast.variables.keys()
    return [
        (quantity, names, None) for quantity, names in AT_THE_SURFACE.items() if held >= {*names}
    ]


def require(dataset: Dataset) -> None:
    """It needs a wind or a field of pressure."""
    if not _fields(dataset):
        raise Unavailable("needs u and v, geopotential, u10 and v10, or mslp")


def evaluate(snapshot: Snapshot) -> Output:
    """The spectra of wind and geopotential at two levels, and their variation by band."""
    fields = _fields(snapshot.dataset)
    for quantity, names, level in fields:
        if level is not None:
            yield LevelBarrier(level)
        if all(snapshot.forecast.has(name, snapshot.moment, level) for name in names):
            for spectrum in spectra_of(snapshot, names, level):
                yield Measurement(quantity, spectrum, level)
            if level == fields[0][2]:
                yield scales.variation(snapshot, names, level)


def summarise(measured: Measured) -> Summary:
    """Judges the short end of the mean spectra."""
    if not measured.own:
        raise Unavailable(
            f"needs a field that varies, over an area at least {FEWEST_SPACINGS} spacings across "
            "with no large hole in its middle"
        )
    return summary_of(measured)


SPECTRA = Check(
    name="spectra",
    rank=110,
    title="The spectrum",
    equation="kinetic energy (rotational, divergent) and geopotential variance by wavelength",
    citation="Denis et al. (2002), Mon. Wea. Rev. 130, 1812; Skamarock (2004), ibid. 132, 3019",
    inputs=(),
    metrics={
        "main": Metric("Effective resolution: where the spectrum falls away from k^-3", "km"),
        "retained_wavelength": Metric(
            "Below it, under half the reference's variance is left", "km"
        ),
        "short_waves": Metric("RMS amplitude at 4 to 8 spacings", None, kind="over_smoothing"),
        "tail_slope": Metric("Slope at 2.5 to 5 spacings; +1 for white noise", "1", kind="noise"),
        "amplitude": Metric("RMS amplitude, by band; of the wind where no variable is named", None),
        "divergent_share": Metric("Divergent part of the kinetic energy, by band", "1"),
        "variation": scales.VARIATION,
    },
    evaluate=evaluate,
    rules=scales.rules,
    require=require,
    summarise=summarise,
    across_grids="never",
)
