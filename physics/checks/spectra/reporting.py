"""From the spectra of every snapshot to rows, curves and readings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np

from ...core.report import Curve, Row
from ...core.variables import UNITS
from ...features.spectra.spectrum import (
    CENTRES,
    EDGES,
    WIND,
    Domain,
    Spectrum,
    effective_resolution,
    mean,
)
from ...grids.grid import GRID_BAND_SPACINGS, SYNOPTIC_WAVELENGTH
from ...statistics.weather import weather_share
from ..contract import Measured, Series, Summary
from ..rules import Pair, Reading, Rule, Symptom
from ..shared import tables
from ..shared.tables import Axes
from . import rules
from .rules import NEXT_OCTAVE, SHORT_WAVES, TAIL, Spectra

CHECK = "spectra"
AXES = ("level_hpa", *tables.TIME_AXES)
_NAMES = {WIND: "The wind", "geopotential": "Geopotential", "mslp": "Sea-level pressure"}
_DENSITY_UNITS = {WIND: "m3/s2", "geopotential": "m5/s4", "mslp": "Pa2 m"}
RISING = Symptom(
    "white_tail",
    "There is grid-scale noise in $names$where. $quantity$cell has a spectrum that rises as "
    "k^$slope at wavelengths of $waves. White noise rises as k^1, and weather falls as k^-1.7 "
    "or faster.",
)
EXCESS = Symptom(
    "white_tail",
    "There is too much at small scales in $names$where. $quantity$cell has $value times the "
    "reference's variance at $waves, in a spectrum that goes as k^$slope there. White noise "
    "goes as k^1.",
)
DEFICIT = Symptom(
    "lost_variance",
    "The forecast is too smooth in $names$where. $quantity$cell keeps $value of the "
    "reference's variance at $waves, and under half of it below $half km.",
)


@dataclass(frozen=True)
class MeanSpectrum:
    """The mean spectrum of one quantity at one address."""

    quantity: str
    address: Axes
    spectrum: Spectrum
    pair: Spectra | None
    days: int

    @property
    def zone(self) -> str:
        """The zone that it was taken in."""
        return self.spectrum.domain.zone


def summary_of(measured: Measured) -> Summary:
    """The rows, curves and readings of each quantity, zone and address."""
    pools = list(_pools(measured))
    rows = [row for pool in pools for row in _rows(pool)]
    return Summary(
        rows=[*_headlines(pools), *rows],
        curves=[curve for pool in pools if pool.zone == pools[0].zone for curve in _curves(pool)],
        readings=[reading for pool in pools for reading in _readings(pool)],
        assumptions=list(_notes(pools, measured)),
    )


def _pools(measured: Measured) -> Iterator[MeanSpectrum]:
    """The wind comes first, and the fine zone before the sphere."""
    own, compared = _by_kind(measured.own), _by_kind(measured.compared)
    theirs: dict[Any, list[Spectrum]] = {}
    for moment, found in measured.reference:
        theirs.setdefault((moment, found.name, found.level), []).append(found.value)
    for kind in sorted(own | compared, key=lambda kind: (kind[1] == "coarse", kind[0] != WIND)):
        shared = {
            tuple(address.items()): series
            for address, series in tables.pools(compared.get(kind, ()), AXES)
        }
        for address, series in tables.pools(own.get(kind) or compared[kind], AXES):
            matches = [
                (moment, ours.value, other)
                for moment, ours in shared.get(tuple(address.items()), ())
                for other in theirs.get((moment, ours.name, ours.level), ())
                if rules.alike(ours.value.domain, other.domain, measured.grid.radius)
            ]
            pair = None
            if matches:
                moments, ours, others = zip(*matches, strict=True)
                days = len({moment.valid.date() for moment in moments})
                weather = weather_share(moments, measured.weather_distance)
                pair = Spectra(mean(ours), mean(others), kind[0], days, weather)
            spectrum = mean([found.value for _, found in series])
            yield MeanSpectrum(
                kind[0], address, spectrum, pair, len({m.valid.date() for m, _ in series})
            )


def _by_kind(series: Series) -> dict[tuple[str, str], Series]:
    kinds = dict.fromkeys((found.name, found.value.domain.zone) for _, found in series)
    return {
        kind: [entry for entry in series if (entry[1].name, entry[1].value.domain.zone) == kind]
        for kind in kinds
    }


def _headlines(pools: list[MeanSpectrum]) -> Iterator[Row]:
    """The effective resolution of the first quantity."""
    for pool in (pool for pool in pools if pool.quantity == pools[0].quantity):
        spectrum, pair = pool.spectrum, pool.pair
        value = effective_resolution(spectrum, pool.quantity, spectrum.band(0, np.inf)) / 1e3
        fields = pool.address | {"points": spectrum.domain.points}
        if pair:
            both = (pair.forecast, pair.reference)
            fields |= tables.comparison(
                *(effective_resolution(side, pool.quantity, pair.band()) / 1e3 for side in both)
            )
        if pool.zone == pools[0].zone:
            yield tables.row(CHECK, "main", value, **fields)
        if pool.zone != "all" and set(pool.address) <= {"level_hpa"}:
            yield tables.row(CHECK, "main", value, zone=pool.zone, **fields)


def _rows(pool: MeanSpectrum) -> Iterator[Row]:
    spectrum, pair, quantity = pool.spectrum, pool.pair, pool.quantity
    variable = None if quantity == WIND else quantity
    place = pool.address | {"variable": variable, "zone": pool.zone}

    def row(metric: str, value: float, **fields: Any) -> Row:
        return tables.row(CHECK, metric, value, points=spectrum.domain.points, **place, **fields)

    units = UNITS[variable or "u"]
    yield row("tail_slope", spectrum.slope(rules.spacings(spectrum, TAIL)))

    short_waves = rules.amplitude(spectrum, quantity, rules.spacings(spectrum, SHORT_WAVES))
    compared: dict[str, Any] = {}
    if pair:
        band = pair.band(SHORT_WAVES)
        sides = (rules.amplitude(side, quantity, band) for side in (pair.forecast, pair.reference))
        ratio, factor = sqrt(pair.ratio(band)), sqrt(pair.uncertainty(band, 1.96))
        if ratio >= 0:
            compared = tables.comparison(*sides) | {
                "ratio_interval": tables.interval(ratio / factor, ratio * factor),
            }
        yield row("retained_wavelength", pair.retained_wavelength / 1e3)
    yield row("short_waves", short_waves, units=units, **compared)

    if pool.address:
        return
    meso_from = GRID_BAND_SPACINGS * spectrum.domain.spacing
    bands = {
        "all": spectrum.band(0, np.inf),
        "grid": spectrum.band(0, meso_from),
        "meso": spectrum.band(meso_from, SYNOPTIC_WAVELENGTH),
        "synoptic": spectrum.band(max(meso_from, SYNOPTIC_WAVELENGTH), np.inf),
    }
    for name, band in bands.items():
        if (variance := spectrum.variance(band)) > 0:
            yield row(
                "amplitude", rules.amplitude(spectrum, quantity, band), units=units, band=name
            )
            if quantity == WIND:
                yield row("divergent_share", spectrum.parts[1, band].sum() / variance, band=name)


def _curves(pool: MeanSpectrum) -> Iterator[Curve]:
    """By level; a field without levels has only its pooled spectrum."""
    on_levels = pool.spectrum.on_levels
    if set(pool.address) != ({"level_hpa"} if on_levels else set()):
        return
    shown = {"forecast": pool.spectrum} | ({"reference": pool.pair.reference} if pool.pair else {})
    for dataset, spectrum in shown.items():
        band, parts = spectrum.band(0, np.inf), {pool.quantity: spectrum.total}
        if pool.quantity == WIND:
            names = ("kinetic_energy", "rotational_energy", "divergent_energy")
            parts = dict(zip(names, (spectrum.total, *spectrum.parts), strict=True))
        for name, variance in parts.items():
            yield tables.curve(
                CHECK,
                name,
                CENTRES[band] / 1e3,
                (variance / np.diff(2 * np.pi / EDGES))[band],
                dataset=dataset,
                x_label="wavelength, km",
                y_label=f"spectral density, {_DENSITY_UNITS[pool.quantity]}",
                **pool.address,
            )


def _readings(pool: MeanSpectrum) -> Iterator[Reading]:
    spectrum, spectra, quantity = pool.spectrum, pool.pair, pool.quantity
    wind = ("u", "v") if spectrum.on_levels else ("u10", "v10")
    place = pool.address | {"variable": None if quantity == WIND else quantity, "zone": pool.zone}

    def reading(
        metric: str, rule: Rule, band: slice, value: float | None = None, pair: Pair | None = None
    ) -> Reading:
        notes = {
            "quantity": _NAMES[quantity],
            "waves": rules.wavelengths(band),
            "slope": f"{spectrum.slope(band):.1f}",
            "half": f"{spectra.retained_wavelength / 1e3:.0f}" if spectra else "",
        }
        rule = replace(rule, accuses=wind if quantity == WIND else (quantity,))
        row = tables.row(CHECK, metric, value, units="1", **place)
        return tables.reading(row, rule, pair=pair, notes=notes)

    if spectra:
        for metric, symptom, waves, (pair, tolerance) in (
            ("tail_slope", EXCESS, TAIL, spectra.excess(TAIL)),
            ("short_waves", EXCESS, SHORT_WAVES, spectra.excess(SHORT_WAVES)),
            ("short_waves", EXCESS, NEXT_OCTAVE, spectra.excess(NEXT_OCTAVE)),
            ("short_waves", DEFICIT, SHORT_WAVES, spectra.deficit()),
        ):
            rule = Rule(symptom, from_reference=tolerance)
            yield reading(metric, rule, spectra.band(waves), pair=pair)
    if not (spectra and spectra.covers_tail):
        tail = rules.spacings(spectrum, TAIL)
        rule = Rule(RISING, rules.tail_limit(spectrum, quantity, pool.days))
        yield reading("tail_slope", rule, tail, spectrum.slope(tail))


def _notes(pools: list[MeanSpectrum], measured: Measured) -> Iterator[str]:
    domains = {pool.zone: pool.spectrum.domain for pool in reversed(pools)}
    yield from map(_method, domains.values())
    if measured.reference and not any(pool.pair for pool in pools):
        yield "Spectra are not compared: no window is wide enough for both grids."


def _method(domain: Domain) -> str:
    if domain.centre is None:
        note = "Global spectra are by spherical harmonics"
    else:
        where = "Spectra of the fine zone" if domain.zone == "fine" else "Spectra"
        note = (
            f"{where} are by cosine transform, under an elliptical taper centred on latitude "
            f"{domain.centre[0]:.1f}, longitude {domain.centre[1]:.1f}"
        )
    if domain.exact:
        return f"{note}, from the model's own points."
    return (
        f"{note}, from the nearest points carried along their gradients to a grid of "
        f"{domain.spacing / 1e3:.3g} km; noise is left to the check `noise`."
    )
