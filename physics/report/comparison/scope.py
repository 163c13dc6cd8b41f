"""What each audit covered, and what all the models of a comparison have in common."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import dist, sqrt
from typing import Any

from ...core.constants import EARTH_RADIUS
from ...core.report import Finding, GridSummary, Report
from ...core.words import listed

HOUR = timedelta(hours=1)
ALWAYS_THERE = ("built_in", "start")
SETTINGS = ("thresholds", "custom_regimes", "regime_masks", "climatology")
MOST_NAMED = 8
UNITS = {"leads": " h", "levels": " hPa"}


@dataclass(frozen=True)
class Scope:
    """What one audit covered, and what it was held against."""

    leads: Mapping[datetime, frozenset[float]]
    """In hours, for each start."""
    times: frozenset[datetime]
    parts: Mapping[str, frozenset[Any]]
    """Its levels, variables, members, checks and regimes."""
    yardsticks: Mapping[str, frozenset[str]]
    """What identifies each that it had. `target` is the one that its RMSE is against."""
    grid: GridSummary
    min_latitude: float | None
    settings: str

    @classmethod
    def of(cls, report: Report) -> "Scope":
        """The scope of the audit that made a report."""
        forecast, options = report.forecast, report.provenance.options
        starts, times = forecast.starts or forecast.times[:1], frozenset(forecast.times)
        hours = {row.lead_hours for row in report.results if row.lead_hours is not None}
        if len(starts) == 1 or not hours:
            hours = {
                (time - starts[0]) / HOUR for time in (times if not starts[1:] else [min(times)])
            }
        not_run = {entry.check for entry in report.not_assessed}
        parts: dict[str, Iterable[Any]] = {
            "levels": forecast.levels_hpa,
            "variables": forecast.variables,
            "members": forecast.members,
            "checks": report.scorecard.keys() - not_run | {row.check for row in report.results},
            "regimes": (each.name for each in report.regimes if each.status != "not_assessed"),
        }
        return cls(
            {at: frozenset(h for h in hours if at + h * HOUR in times) for at in starts},
            times,
            {name: frozenset(values) for name, values in parts.items()},
            _yardsticks(report),
            forecast.grid,
            options.get("min_latitude"),
            json.dumps([options.get(name) for name in SETTINGS], sort_keys=True),
        )


def _yardsticks(report: Report) -> dict[str, frozenset[str]]:
    sums, found = report.provenance.checksums, {}
    for role in (role for role in ("reference", "truth") if getattr(report, role)):
        found[role] = found["target"] = frozenset(sums.get(role, {}).values())
    if report.profile:
        found["profile"] = frozenset([report.profile.model_dump_json(exclude={"name"})])
    elif any(row.profile_value is not None for row in report.results):  # a report may not name it
        found["profile"] = frozenset()
    if any((policy := report.provenance.options.get("policy") or {}).values()):
        found["policy"] = frozenset([json.dumps(policy, sort_keys=True)])
    return found


def is_same_area(a: GridSummary, b: GridSummary) -> bool:
    """Whether two grids cover the same part of the Earth, whatever their spacing."""
    if a.is_global or b.is_global:
        return a.is_global == b.is_global
    if not (a.area_km2 and b.area_km2 and a.centre and b.centre):
        return (a.kind, a.points, a.spacing_km) == (b.kind, b.points, b.spacing_km)
    sides = sqrt(a.area_km2), sqrt(b.area_km2)
    slack = max(*a.spacing_km.values(), *b.spacing_km.values())  # two rims may lie a cell apart
    apart = dist(a.centre, b.centre) * EARTH_RADIUS / 1e3
    return max(abs(sides[0] - sides[1]), apart) <= slack


def _named(values: Collection[Any]) -> str:
    def text(value: Any) -> str:
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M}"
        return value.replace("_", " ") if isinstance(value, str) else f"{value:g}"

    names = [text(value) for value in sorted(values)]
    if len(names) <= MOST_NAMED:
        return listed(names)
    if isinstance(next(iter(values)), str):
        return listed([*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more"])
    return f"({len(names)} of them) from {names[0]} to {names[-1]}"


class Common:
    """The starts, leads, levels, variables, checks and yardsticks that all the models have."""

    def __init__(self, models: Mapping[str, Sequence[Scope]]) -> None:
        self._leads = {name: self._leads_of(scopes) for name, scopes in models.items()}
        own = list(self._leads.values())
        leads = {
            start: frozenset.intersection(*(each.get(start, frozenset()) for each in own))
            for start in own[0]
        }
        self.leads = {start: hours for start, hours in leads.items() if hours}
        self.uneven_starts = {at for at, hours in self.leads.items() for e in own if e[at] != hours}
        """Those at which some model has further leads."""
        times = {frozenset().union(*(s.times for s in scopes)) for scopes in models.values()}
        self.is_relabelled = not self.leads and len(times) == 1
        """Whether the valid times are the same, and only the starts are labelled otherwise."""
        self._scopes = {
            name: [scope for scope in scopes if self.covers(scope)] or list(scopes)
            for name, scopes in models.items()
        }
        self._parts = {
            name: {part: frozenset().union(*(s.parts[part] for s in own)) for part in own[0].parts}
            for name, own in self._scopes.items()
        }
        self.parts = {
            part: frozenset.intersection(*(each[part] for each in self._parts.values()))
            for part in next(iter(self._parts.values()))
        }
        self.yardsticks = {*ALWAYS_THERE, *filter(self._is_shared, self._every_yardstick())}

    @staticmethod
    def _leads_of(scopes: Iterable[Scope]) -> dict[datetime, frozenset[float]]:
        leads: dict[datetime, frozenset[float]] = defaultdict(frozenset)
        for start, hours in (each for scope in scopes for each in scope.leads.items()):
            leads[start] |= hours
        return dict(leads)

    def _every(self) -> list[Scope]:
        return [scope for scopes in self._scopes.values() for scope in scopes]

    def _every_yardstick(self) -> list[str]:
        return sorted({name for scope in self._every() for name in scope.yardsticks})

    def _lacking(self, yardstick: str) -> list[str]:
        return [
            n for n, own in self._scopes.items() if any(yardstick not in s.yardsticks for s in own)
        ]

    def _is_shared(self, yardstick: str) -> bool:
        identities = {
            frozenset().union(*(scope.yardsticks.get(yardstick, ()) for scope in scopes))
            for scopes in self._scopes.values()
        }
        return not self._lacking(yardstick) and len(identities - {frozenset()}) <= 1

    def covers(self, scope: Scope) -> bool:
        """Whether an audit has any time in common with the other models."""
        return self.is_relabelled or not self.leads.keys().isdisjoint(scope.leads)

    @property
    def has_uneven_levels(self) -> bool:
        """Whether some model has levels that another lacks."""
        return any(each["levels"] != self.parts["levels"] for each in self._parts.values())

    @property
    def obstacle(self) -> str | None:
        """Why no model can be said to be the best, and the cure; None if one can."""
        if not self.leads and not self.is_relabelled:
            return "they have no start and lead in common. Give the same runs of each"
        areas = [[scope.grid for scope in scopes] for scopes in self._scopes.values()]
        for grid in (grid for own in areas for grid in own):
            if not all(any(is_same_area(grid, other) for other in own) for own in areas):
                return "they cover different areas. Cut their files to the same area"
        if len({scope.min_latitude for scope in self._every()}) > 1:
            return "they were audited from different latitudes. Use one min_latitude for all"
        if not self.parts["checks"]:
            return "they have no check in common. Audit them with the same checks and variables"
        return None

    def counts(self, finding: Finding) -> bool:
        """Whether every model's audits could have made this finding."""
        places: dict[str, Sequence[Any]] = {
            "levels": finding.levels_hpa,
            "variables": finding.variables,
            "members": finding.members,
            "checks": finding.checks,
            "regimes": finding.regimes,
        }
        for part, named in places.items():
            left_out = (
                frozenset().union(*(e[part] for e in self._parts.values())) - self.parts[part]
            )
            if named and left_out.issuperset(named):
                return False
        if not self.is_relabelled:
            start, first = finding.worst and finding.worst.start, finding.first_lead_hours
            last = max(map(max, self.leads.values()), default=0)
            if (start and start not in self.leads) or (first is not None and first > last):
                return False
        return finding.yardstick in self.yardsticks

    def left_out(self) -> Iterator[str]:
        """Sentences that say what is not compared, because not every model has it."""
        for name, leads in self._leads.items():
            extra: dict[str, Collection[Any]] = {
                "starts": leads.keys() - self.leads.keys(),
                "leads": {h for at, hours in self.leads.items() for h in leads[at] - hours},
            }
            extra = {} if self.is_relabelled else extra
            extra |= {part: own - self.parts[part] for part, own in self._parts[name].items()}
            if said := [f"{k} {_named(v)}{UNITS.get(k, '')}" for k, v in extra.items() if v]:
                yield f"Left out of {name}, since not every model has them: {'; '.join(said)}."
        for yardstick in self._every_yardstick():
            if yardstick not in self.yardsticks and yardstick != "target":
                lacking = self._lacking(yardstick)
                why = f"{listed(lacking)} had none" if lacking else "it is not the same for all"
                yield f"The {yardstick} is left out, since {why}."
        if len({scope.settings for scope in self._every()}) > 1:
            yield "The audits' options define the regimes differently."
