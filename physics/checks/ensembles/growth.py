"""How the differences between members grow. docs/checks.md derives the limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field
from ...core.limits import Limits, WarnFail, at_most
from ...core.report import Curve, NotAssessed, Row
from ...equations.winds import geostrophic_wind
from ...forecast.model import Moment
from ...snapshot.snapshot import Snapshot
from ..contract import Measured, Series, Summary
from ..rules import EVERYWHERE, Reading, Rule, Symptom
from ..shared import tables
from ..shared.balance import inverse_coriolis
from .members import Cell, added, region_weights

CHECK = "perturbation_growth"
SHORTEST_SPAN, SURE_SPAN = 24, 48  # hours
SLOWEST_DOUBLING = 7 * 24  # hours, of the energy; the atmosphere's takes about one day
FLAT = 1.0005
VANISHED = 0.1
EARLY_LEAD = 48  # hours; differences are far from saturation until then
UNSATURATED = 0.05  # of the wind's own variance
KEEPS_ITS_SPREAD = 5e13  # m2; weather that leaves a smaller area takes its spread along
IMPOSSIBLE_ENERGY = 60.0**2  # m2/s2; unrelated jet-level winds differ by about 20^2


class Differences(NamedTuple):
    """The variance of the wind across the members, at one start and lead."""

    sums: dict[str, dict[Cell, Doubles]]
    """By band and region: area, points, and var(u) + var(v) summed over the area."""
    variables: tuple[str, ...]
    flow: float
    """The first member's var(u) + var(v) in space."""

    @property
    def energy(self) -> float:
        """The mean of var(u) + var(v) over the whole area, in m2/s2."""
        area, _, total = self.sums["all"][EVERYWHERE]
        return float(total / area)


def differences(
    snapshot: Snapshot, members: Sequence[Moment], variables: tuple[str, ...], level: float | None
) -> Differences | None:
    """Sums the departures of each member from the first, reading one member at a time."""

    def wind(fields: list[Field]) -> Sequence[Field]:
        if len(fields) > 1:
            return fields
        return geostrophic_wind(snapshot.grid.gradient(fields[0]), inverse_coriolis(snapshot))

    grid, first = snapshot.grid, [snapshot.field(name, level) for name in variables]
    totals: dict[tuple[str, int], Doubles] = {}
    for member in members[1:]:
        fields = [snapshot.forecast.read(name, member, level) for name in variables]
        for axis, departure in enumerate(wind([f - g for f, g in zip(fields, first, strict=True)])):
            for band, values in ({"all": grid.sampled(departure)} | grid.bands(departure)).items():
                total = totals.setdefault((band, axis), np.zeros((2, values.size)))
                total[0] += values
                total[1] += np.square(values, dtype=np.float64)
    sums, count = {}, len(members)
    for band in dict.fromkeys(band for band, _ in totals):
        parts = (totals[band, axis] for axis in (0, 1))
        energy = np.sum([squares - total**2 / count for total, squares in parts], axis=0) / (
            count - 1
        )
        weights = region_weights(snapshot, grid.sample, energy)
        energy = np.where(np.isfinite(energy), energy, 0)
        sums[band] = {
            region: np.array([weight.sum(), np.count_nonzero(weight), (weight * energy).sum()])
            for region, weight in weights.items()
            if region == EVERYWHERE or band == "all" or region[1] == "all"
        }
    if not sums["all"]:
        return None
    flow = sum(float(np.nanvar(grid.sampled(part))) for part in wind(first))
    return Differences(sums, variables, flow)


@dataclass(frozen=True)
class EnergyByLead:
    """The difference energy of one start, lead by lead."""

    series: Series
    wide: bool
    is_forecast: bool
    """False for what may be a series of analyses, whose spread has no reason to grow."""

    @property
    def leads(self) -> Doubles:
        """The leads, in hours."""
        return np.array([moment.lead_hours for moment, _ in self.series])

    @property
    def energies(self) -> Doubles:
        """The difference energy at each lead, in m2/s2."""
        return np.array([found.value.energy for _, found in self.series])

    @property
    def growth(self) -> float:
        """The last energy over the first that is not zero."""
        return float(self.energies[-1] / next((e for e in self.energies if e > 0), np.nan))

    def readings(self) -> Iterator[Reading]:
        """Whether the members blow up, stay alike or converge; none if the run is too short."""
        leads, energies = self.leads, self.energies
        if blown := energies.max() > IMPOSSIBLE_ENERGY:
            lead = leads[np.argmax(energies > IMPOSSIBLE_ENERGY)]
        tests = [] if blown else list(self._tests())
        for what, value, least in tests:
            yield self._reading("overconfidence", what, value, Limits(below=least))
        if blown or tests:
            since = f" from +{lead:g} h" if blown else ""
            what = (
                f"blow up: their difference kinetic energy reaches {energies.max():.3g} m2/s2"
                f"{since}, where unrelated weather gives about 400"
            )
            most = at_most(IMPOSSIBLE_ENERGY, IMPOSSIBLE_ENERGY)
            yield self._reading("instability", what, energies.max(), most)

    def _reading(self, kind: str, what: str, value: float, limits: Limits) -> Reading:
        moment, found = self.series[0]
        row = tables.row(CHECK, "growth", value, level_hpa=found.level, start=moment.start)
        symptom = Symptom(kind, f"The members{tables.at_level(found.level)} {what}.")
        return tables.reading(
            row, Rule(symptom, limits, is_law=True, accuses=found.value.variables)
        )

    def _tests(self) -> Iterator[tuple[str, float, WarnFail]]:
        """What the members would be doing, a value, and the least that it may be."""
        leads, energies = self.leads, self.energies
        if not energies.any() and leads[-1] > 0:
            yield f"are still identical at +{leads[-1]:g} h", 0, WarnFail(1, 1)
        apart = np.flatnonzero(energies)
        if apart.size < 2:
            return
        first, flow = apart[0], self.series[apart[0]][1].value.flow
        leads, energies = leads[first:], energies[first:]
        span = leads[-1] - leads[0]
        change = (
            f"their difference kinetic energy goes from {energies[0]:.3g} m2/s2 at +{leads[0]:g} h "
            f"to {energies[-1]:.3g} at +{leads[-1]:g} h, where the atmosphere's doubles in "
            "about a day"
        )
        saturated = leads[0] > EARLY_LEAD and energies[0] > UNSATURATED * flow
        must_grow = self.is_forecast and not saturated and span >= SHORTEST_SPAN
        # Two energies can agree by chance, but hardly three.
        if (spread := energies.max() / energies.min()) < FLAT and (must_grow or leads.size > 2):
            yield f"do not diverge: {change}", spread, WarnFail(FLAT, FLAT)
        elif span >= SHORTEST_SPAN:
            left = energies[-1] / energies.max() if energies[-1] < energies[0] else 1
            yield (
                f"converge: {change}",
                left,
                WarnFail(VANISHED, VANISHED if self.wide else -np.inf),
            )
            if must_grow and self.wide and left >= VANISHED:
                least = 2 ** min(span / SLOWEST_DOUBLING, 1)
                steps = WarnFail(least, least if span >= SURE_SPAN else -np.inf)
                yield f"hardly diverge: {change}", energies[1:].max() / energies[0], steps


def _energies(series: Series) -> dict[tuple[tuple[str, Any], ...], Doubles]:
    """The sums at each address; bands are also crossed with leads."""
    found = {}
    for address, group in tables.pools(series, ("level_hpa", "lead_hours", "start")):
        for band in dict.fromkeys(band for _, entry in group for band in entry.value.sums):
            for region, sums in added([entry.value.sums.get(band, {}) for _, entry in group]):
                crossed = band != "all" or region["zone"] != "all"
                if not (crossed and address) or (
                    "lead_hours" in address and region["regime"] == "all"
                ):
                    found[tuple((address | region | {"band": band}).items())] = sums
    return found


def _rows(measured: Measured, by_start: dict[Any, EnergyByLead]) -> Iterator[Row]:
    shared = {m for m, _ in measured.compared} & {m for m, _ in measured.reference}
    ours, theirs = (
        _energies([entry for entry in series if entry[0] in shared])
        for series in (measured.compared, measured.reference)
    )
    for place, (area, points, total) in _energies(measured.own).items():
        fields = dict(place)
        if place in ours and place in theirs:
            fields |= tables.comparison(
                *(side[place][2] / side[place][0] for side in (ours, theirs))
            )
        yield tables.row(CHECK, "main", total / area, points=int(points), **fields)
    grown = {start: run.growth for start, run in by_start.items() if run.leads.size > 1}
    if grown:
        yield tables.row(CHECK, "growth", float(np.mean(list(grown.values()))))
    for start, growth in grown.items():
        yield tables.row(CHECK, "growth", growth, start=start)


def _curves(series: Series, dataset: str) -> Iterator[Curve]:
    by_band: dict[str, list[tuple[float, float]]] = {}
    for place, (area, _, total) in _energies(series).items():
        at = dict(place)
        if "lead_hours" in at and (at["regime"], at["zone"]) == EVERYWHERE:
            by_band.setdefault(at["band"], []).append((at["lead_hours"], total / area))
    for band, points in by_band.items():
        if len(points) > 1:
            yield tables.curve(
                CHECK,
                f"difference_energy_{band}",
                *np.array(points).T,
                dataset=dataset,
                level_hpa=series[0][1].level,
                x_label="lead, hours",
                y_label="difference kinetic energy, m2/s2",
            )


def summary_of(measured: Measured) -> Summary:
    """The rows, curves and readings of every start."""
    is_forecast = measured.forecast.has_start
    by_start = {
        address["start"]: EnergyByLead(
            group, measured.grid.total_area > KEEPS_ITS_SPREAD, is_forecast
        )
        for address, group in tables.pools(measured.own, ["start"])
        if address
    }
    variables = measured.own[0][1].value.variables
    notes = []
    if variables == ("geopotential",):
        notes.append("Without winds, perturbation_growth takes the geostrophic wind.")
    if not is_forecast:
        notes.append("The members may be analyses, so their differences are not required to grow.")
    curves = [*_curves(measured.own, "forecast"), *_curves(measured.reference, "reference")]
    summary = Summary(list(_rows(measured, by_start)), curves, assumptions=notes)
    summary.readings = [reading for run in by_start.values() for reading in run.readings()]
    if not summary.readings:
        reason = f"growth is judged over at least {SHORTEST_SPAN} h; send a longer run"
        summary.not_assessed.append(NotAssessed(check=CHECK, reason=reason))
    return summary
