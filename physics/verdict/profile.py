"""A team's own archive, as the yardstick for any other date."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, reduce

import numpy as np

from ..checks.contract import all_checks
from ..checks.evidence import TAIL, Evidence
from ..checks.rules import Pair, Reading
from ..core import profile as stored
from ..core.arrays import Doubles
from ..core.limits import Limits, Tolerance, WarnFail
from ..core.report import Row
from ..core.variables import IMPLIED_REGIMES
from ..core.words import listed
from ..snapshot.health import HIGHEST_PLATEAU
from ..statistics.estimates import metric_of
from ..statistics.normals import Key, Normals, Spread
from ..statistics.totals import POOLED, Address
from .yardsticks import Expectation, Yardstick, around

SAMPLES_A_DAY = 2  # a balance forgets its weather in about half a day
WHOLE_CLIMATE_DAYS = 30  # a shorter archive has not seen all that its weather can do
DAYS_FOR_A_REGIME = 10  # storms differ from one another more than days do
GROSS_TAIL = 0.005
OTHER_SEASON = 2.0  # times the spread, in a season that the archive lacks
TERRAIN = ("surface_pressure", "orography")
BEYOND_THE_ARCHIVE = WarnFail(1.25, 1.6)  # times its worst, where that breaks a built-in limit


class ProfileYardstick(Yardstick):
    """What is normal in a trusted archive. It replaces a limit that the archive itself breaks."""

    name = "profile"

    def __init__(self, profile: stored.Profile, evidence: Evidence) -> None:
        self._profile, self._evidence = profile, evidence
        self._normals = Normals.stored_in(profile.normals).cells
        moments = evidence.dataset.forecast.moments
        self._season = Counter(stored.season_of(m.valid) for m in moments).most_common(1)[0][0]
        own = profile.seasons.get(self._season, stored.Season())
        self._has_season = own.times > 0
        is_enough = own.days >= min(WHOLE_CLIMATE_DAYS, profile.days)
        self._seasons = [self._season] if is_enough else list(profile.seasons)
        used = [profile.seasons[name] for name in self._seasons]
        self._days = sum(season.days for season in used)
        self._days_a_snapshot = self._days / max(sum(season.snapshots for season in used), 1)
        self._times = max(len({moment.valid.date() for moment in moments}) - 1, 1)
        self._table = cache(self._look_up)
        # A profile that does not list its variables shows them in its normals.
        measured = {normal.variable for normal in profile.normals}
        ours = {*evidence.dataset.forecast.variables}
        theirs = set(profile.variables or {name for name in measured if name} or ours)
        self._had_terrain = not theirs.isdisjoint(TERRAIN)
        self._differing = ours ^ theirs
        self.covered: set[str] = set()
        """The checks that it judged."""

    def _spread(self, key: Key, regime: str, zone: str) -> Spread | None:
        cells = self._normals.get(key, {})
        found = [
            cells[c] for season in self._seasons if (c := f"{season} {zone} {regime}") in cells
        ]
        return reduce(Spread.plus, found) if found else None

    def _look_up(self, key: Key, cell: tuple[str, str] | None) -> Doubles:
        """The fields of a Spread, by regime and zone; NaN where the archive has too little."""
        evidence = self._evidence
        regimes, zones = ([cell[0]], [cell[1]]) if cell else (evidence.regimes, evidence.zones)
        table = np.full((len(Spread._fields), len(regimes), len(zones)), np.nan)
        for row, column in np.ndindex(table.shape[1:]):
            regime = regimes[row]
            spread = self._spread(key, regime, zones[column])
            needed = stored.FEWEST_DAYS * 2 / 3 if regime in IMPLIED_REGIMES else DAYS_FOR_A_REGIME
            if spread and spread.samples * self._days_a_snapshot >= needed:
                table[:, row, column] = spread
        return table

    def _is_alike(self, address: Address) -> bool:
        """Whether the archive's value was computed from the same variables, on the same points."""
        check = all_checks()[address.check]
        same_ground = self._evidence.dataset.knows_terrain == self._had_terrain
        is_low = (address.level or np.inf) > HIGHEST_PLATEAU
        return self._differing.isdisjoint(check.also_uses) and (same_ground or not is_low)

    def expect(self, reading: Reading) -> Expectation | None:
        key = reading.address.at(), reading.rule.symptom.name
        if key not in self._normals or not self._is_alike(reading.address):
            return None
        value = np.atleast_2d(reading.value)
        samples, mean, deviation, least, greatest = self._table(key, reading.cell)[
            :, : value.shape[-2]
        ]
        known, breaks = np.isfinite(mean), np.zeros(mean.shape, bool)
        if built_in := reading.rule.limits:
            breaks = (greatest > built_in.above.warn) | (least < built_in.below.warn)
        tolerance = reading.rule.from_profile
        if tolerance and not (tolerance.needs_climate and self._days < WHOLE_CLIMATE_DAYS):
            limits = around(self._pair(reading, tolerance, samples, mean, deviation), tolerance)
            limits = Limits(
                WarnFail(*(np.maximum(limit, greatest) for limit in limits.above)),
                WarnFail(*(np.minimum(limit, least) for limit in limits.below)),
            )
            known &= (mean > 0) | tolerance.difference
            if not self._has_season:  # it may only warn, so the built-in limit must stay to fail
                limits = Limits(WarnFail(limits.above.warn), WarnFail(limits.below.warn, -np.inf))
        elif built_in:
            limits, known = _widened(built_in, least, greatest), known & breaks
        else:
            return None
        if (known & np.isfinite(value)).any():
            self.covered.add(reading.address.check)
        return Expectation(reading.value, limits, mean, known, settles=known & breaks)

    def _pair(
        self,
        reading: Reading,
        tolerance: Tolerance,
        samples: Doubles,
        mean: Doubles,
        spread: Doubles,
    ) -> Pair:
        from scipy.special import stdtrit

        theirs = np.minimum(samples, SAMPLES_A_DAY * samples * self._days_a_snapshot)
        ours = np.ones(mean.shape)
        if reading.address.times == POOLED and not reading.cell:
            ours[[name in IMPLIED_REGIMES for name in self._evidence.regimes]] = self._times
        # A few days show less of the weather's range than there is.
        unseen = np.sqrt(theirs / np.maximum(theirs - SAMPLES_A_DAY, 1))
        error = spread * unseen * np.sqrt(1 / ours + 1 / theirs)
        error *= 1 if self._has_season else OTHER_SEASON
        # One time can be far out by itself, so only a mean over days is believed more readily.
        gross_tail = np.where(ours > 1, GROSS_TAIL, TAIL)
        sigmas = stdtrit(theirs - 1, 1 - TAIL), stdtrit(theirs - 1, 1 - gross_tail)
        return Pair(
            reading.value,
            mean,
            error=error if tolerance.difference else error / mean,
            sigmas=sigmas,
        )

    def annotate(self, rows: Sequence[Row]) -> None:
        """Gives each row the archive's mean."""
        for row in rows:
            address = Address.of_row(row).at()
            if spread := self._spread((address, ""), row.regime, row.zone) or self._spread(
                (address, metric_of(address).kind), row.regime, row.zone
            ):
                row.profile_value = spread.mean

    def notes(self) -> Iterator[str]:
        """What the report's assumptions say of the profile."""
        profile = self._profile
        yield (
            f"The profile, from {profile.times} times over {profile.days:.3g} days, is the "
            f"yardstick of {', '.join(sorted(self.covered)) or 'no check'}."
        )
        if unlike := sorted(
            {n for c in all_checks().values() for n in c.also_uses} & self._differing
        ):
            yield (
                f"Only one of the archive and the forecast has {listed(unlike)}, so the profile "
                "does not judge the checks that use that."
            )
        if not self._has_season:
            yield (
                f"The profile has nothing from {self._season}, so its ranges are {OTHER_SEASON:g} "
                "times wider and only warn. Extend it with that season."
            )
        if self._days < WHOLE_CLIMATE_DAYS:
            yield (
                f"Under {WHOLE_CLIMATE_DAYS} days of archive do not show a climate, so the profile "
                f"does not judge tails; a weather regime needs {DAYS_FOR_A_REGIME} days in it."
            )


def _widened(limits: Limits, least: Doubles, greatest: Doubles) -> Limits:
    def beyond(worst: Doubles, sizes: WarnFail, sign: int) -> WarnFail:
        further = (worst + sign * (times - 1) * np.abs(worst) for times in BEYOND_THE_ARCHIVE)
        return WarnFail(
            *(sign * np.maximum(sign * a, sign * b) for a, b in zip(further, sizes, strict=True))
        )

    return Limits(beyond(greatest, limits.above, 1), beyond(least, limits.below, -1))
