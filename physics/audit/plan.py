"""Decides what an audit can do with its inputs, before any field is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ..checks.contract import Check, all_checks
from ..core.errors import InputError, Unavailable
from ..core.options import Options
from ..core.report import NotAssessed
from ..core.variables import ALL, QUIET, STATIC, UPPER_AIR
from ..core.words import place_name
from ..forecast.model import Forecast, Moment
from ..grids.remap import remap
from ..regimes.custom import chosen_regimes
from ..snapshot.snapshot import Dataset
from ..statistics.totals import Views
from .overlap import Overlap, overlap_of
from .views import shared_levels


@dataclass(frozen=True)
class Reference:
    """A reference, with what it shares with the forecast and the checks that compare them."""

    dataset: Dataset
    shared: tuple[Dataset, Dataset]
    """The forecast and the reference, each narrowed to what both have."""
    checks: tuple[str, ...]
    regimes: Mapping[str, str]

    @property
    def overlap(self) -> Overlap:
        return overlap_of(self.shared[0].grid, self.dataset.grid)


@dataclass(frozen=True)
class Plan:
    """All that a worker needs. It pickles small."""

    options: Options
    forecast: Dataset
    reference: Reference | None
    truth: Dataset | None
    checks: tuple[str, ...]
    regimes: Mapping[str, str]
    """Those that can be looked for, with their definitions."""
    not_assessed: tuple[NotAssessed, ...]
    views: Views

    @property
    def regime_names(self) -> tuple[str, ...]:
        """The first axis of every sum."""
        return (ALL, QUIET, *self.regimes)

    @cached_property
    def zone_names(self) -> tuple[str, ...]:
        """The second axis of every estimate."""
        return tuple(dict.fromkeys((ALL, *self.forecast.grid.zones)))

    def reference_moment(self, moment: Moment) -> Moment | None:
        return self.reference.dataset.timeline.counterpart(moment) if self.reference else None


def make_plan(
    forecast: Forecast, reference: Forecast | None, truth: Forecast | None, options: Options
) -> Plan:
    """Decides which checks and regimes can run. Refuses a reference or truth with no overlap."""
    dataset = Dataset(forecast, options)
    for role, other in (("reference", reference), ("truth", truth)):
        if other:
            _require_overlap(dataset, Dataset(other, options), role)
    given = {"has_truth": truth is not None, "has_reference": reference is not None}
    checks, skipped_checks = _possible_checks(dataset, options, **given)
    regimes, skipped_regimes = _possible_regimes(dataset)
    compared = None
    if reference:
        whole = Dataset(reference, options)
        shared = tuple(
            side if narrowed is side.forecast else Dataset(narrowed, options)
            for side, other in ((dataset, reference), (whole, forecast))
            for narrowed in [shared_levels(side.forecast, other)]
        )
        possible = [_possible_checks(side, options, **given)[0] for side in shared]
        in_step = dataset.timeline.shortest_step_hours == whole.timeline.shortest_step_hours
        both = tuple(
            name
            for name in checks
            if all(name in names for names in possible)
            and (in_step or not all_checks()[name].same_steps)
        )
        compared = Reference(whole, (shared[0], shared[1]), both, _possible_regimes(whole)[0])
    return Plan(
        options,
        dataset,
        compared,
        Dataset(truth, options) if truth else None,
        checks,
        regimes,
        (*skipped_checks, *skipped_regimes),
        Views([*options.cross, *(limit.axes for limit in options.policy.limits)], forecast.moments),
    )


def _possible_checks(
    dataset: Dataset, options: Options, *, has_truth: bool, has_reference: bool
) -> tuple[tuple[str, ...], list[NotAssessed]]:
    wanted = {*(options.checks or all_checks()), *options.policy.required}
    possible, skipped = [], []
    for check in (check for check in all_checks().values() if check.name in wanted):
        try:
            _require_inputs(check, dataset)
            if check.require:
                check.require(dataset)
            if check.needs_truth and not has_truth:
                raise Unavailable("needs `truth`: an analysis for the same times")
            if check.needs_reference and not has_reference:
                raise Unavailable("needs `reference`: a trusted model for the same times")
            possible.append(check.name)
        except Unavailable as reason:
            skipped.append(NotAssessed(check=check.name, reason=str(reason)))
    return tuple(possible), skipped


def _require_inputs(check: Check, dataset: Dataset) -> None:
    if missing := [name for name in check.inputs if name not in dataset.forecast.variables]:
        aloft = " on pressure levels" if set(missing) <= UPPER_AIR.keys() else ""
        raise Unavailable(f"needs {', '.join(missing)}{aloft}")
    if check.any_input and dataset.forecast.variables.keys().isdisjoint(check.any_input):
        raise Unavailable(f"needs one of {', '.join(check.any_input)}")
    upper = [name for name in check.inputs if name in UPPER_AIR]
    if upper and (count := len(dataset.levels(*upper))) < check.fewest_levels:
        raise Unavailable(
            f"needs {', '.join(upper)} together on at least {check.fewest_levels} "
            f"level{'s' * (check.fewest_levels > 1)}, and they share {count}"
        )


def _possible_regimes(dataset: Dataset) -> tuple[dict[str, str], list[NotAssessed]]:
    defined, skipped = {}, []
    for name, regime in chosen_regimes(dataset.options).items():
        try:
            defined[name] = regime.define(dataset, dataset.options.thresholds_of(name))
        except Unavailable as reason:
            skipped.append(NotAssessed(regime=name, reason=str(reason)))
    return defined, skipped


def _require_overlap(dataset: Dataset, other: Dataset, role: str) -> None:
    def refuse(what: str, ours: str, theirs: str) -> InputError:
        files = f" ({', '.join(other.forecast.files[:3])})" if other.forecast.files else ""
        return InputError(
            f"the {role}{files} shares no {what} with the forecast: the forecast has {ours} and "
            f"the {role} has {theirs}. Send a {role} that overlaps it, or leave the {role} out"
        )

    if not any(other.timeline.valid_at(moment.valid) for moment in dataset.forecast.moments):
        raise refuse("valid time", _times(dataset), _times(other))
    shared = shared_levels(dataset.forecast, other.forecast).variables.keys()
    if not (shared & other.forecast.variables.keys()) - STATIC:
        raise refuse("variable and level", _fields(dataset), _fields(other))
    grids = dataset.grid, other.grid
    if not (remap(*grids).inside.any() and remap(*reversed(grids)).inside.any()):
        raise refuse("area", _extent(dataset), _extent(other))


def _times(dataset: Dataset) -> str:
    times = sorted(f"{moment.valid:%Y-%m-%d %H:%M}" for moment in dataset.forecast.moments)
    return " to ".join(dict.fromkeys((times[0], times[-1])))


def _fields(dataset: Dataset) -> str:
    variables = dataset.forecast.variables
    levels = sorted({level for levels in variables.values() for level in levels})
    named = f" at {', '.join(f'{level:g}' for level in levels)} hPa" if levels else ""
    return ", ".join(variables) + named


def _extent(dataset: Dataset) -> str:
    lat, lon = dataset.grid.latitude, dataset.grid.longitude
    return f"points from {place_name(lat.min(), lon.min())} to {place_name(lat.max(), lon.max())}"
