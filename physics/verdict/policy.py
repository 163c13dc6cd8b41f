"""A team's own limits, as a yardstick for the report's rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..checks.rules import Reading, Rule, Symptom
from ..core import options
from ..core.limits import Limits, at_least, at_most
from ..core.report import NotAssessed, Row
from ..core.words import BANDS, literal, number, within
from ..statistics.totals import Address
from .yardsticks import Expectation, Yardstick

AXES = ("check", "metric", "regime", "zone", "band", "level_hpa")


class PolicyYardstick(Yardstick):
    """The limits of a team's policy. `unapplied` are those that found no value to judge."""

    name = "policy"

    def __init__(self, policy: options.Policy, rows: Sequence[Row], absent: set[str]) -> None:
        self._limits: dict[Reading, Limits] = {}
        self.unapplied: list[NotAssessed] = []
        for limit in (limit for limit in policy.limits if limit.regime not in absent):
            covered = [row for row in rows if _covers(limit, row)]
            tests = [test for row in covered for test in _tests(limit, row)]
            self._limits |= tests
            if not covered or any(np.isnan(reading.value) for reading, _ in tests):
                cure = (
                    "it needs a reference that covers it" if covered else "no row has that address"
                )
                subject = _subject(limit, limit.lead_hours)
                reason = f"the policy's limit on {subject} could not be applied: {cure}"
                self.unapplied.append(NotAssessed(check=limit.check, reason=reason))

    @property
    def readings(self) -> list[Reading]:
        """One for each row and bound."""
        return list(self._limits)

    def expect(self, reading: Reading) -> Expectation | None:
        limits = self._limits.get(reading)
        return limits and Expectation(reading.value, limits)


def _covers(limit: options.Limit, row: Row) -> bool:
    return (
        all(getattr(row, axis) == getattr(limit, axis) for axis in AXES)
        and (
            row.lead_hours is not None
            if limit.lead_hours == "every"
            else row.lead_hours == limit.lead_hours
        )
        and limit.variable in (None, row.variable)
        and (row.start, row.member) == (None, None)
        and row.value is not None
    )


def _tests(limit: options.Limit, row: Row) -> Iterator[tuple[Reading, Limits]]:
    symptom = Symptom("policy", f"The check {literal(_subject(limit, row.lead_hours))} $breach.")
    for value, units, low, high in (
        (row.value, "" if row.units == "1" else f" {row.units}", limit.min, limit.max),
        (row.ratio, " times the reference", limit.min_ratio, limit.max_ratio),
    ):
        value = np.nan if value is None else value
        for bound, sign, word in ((low, -1, "minimum"), (high, 1, "maximum")):
            if bound is None:
                continue
            fail = bound if limit.severity == "fail" else sign * np.inf
            breach = f"for {row.variable} " if row.variable else ""
            breach += f"is {number(value, 3)}{units}, beyond the policy's {word} of {bound:g}"
            reading = row_reading(row, value, symptom, {"breach": breach})
            yield reading, (at_most if sign > 0 else at_least)(bound, fail)


def row_reading(row: Row, value: float, symptom: Symptom, notes: dict[str, str]) -> Reading:
    """A reading whose grade goes to one row alone, and whose yardstick brings the limits."""
    rule, cell = (
        Rule(symptom, accuses=(row.variable,) if row.variable else ()),
        (row.regime, row.zone),
    )
    return Reading(Address.of_row(row), value, rule, cell=cell, notes=notes, row=row)


def _subject(limit: options.Limit, lead_hours: float | str | None) -> str:
    metric = "" if limit.metric == "main" else f" {limit.metric}"
    level = f" at {limit.level_hpa:g} hPa" if limit.level_hpa else ""
    lead = (
        f" at +{lead_hours:g} h"
        if isinstance(lead_hours, float)
        else " at every lead" * bool(lead_hours)
    )
    place = BANDS[limit.band] + within([limit.regime], [limit.zone])
    return f"{limit.check}{metric}{place}{level}{lead}"


def waiver_words(waiver: options.Waiver) -> str:
    """A waiver as the report lists it."""
    subject = " ".join(filter(None, (waiver.check, waiver.metric)))
    subject += f" for {waiver.variable}" if waiver.variable else ""
    subject += within([waiver.regime or "all"], [waiver.zone or "all"])
    subject += f" at {waiver.level_hpa:g} hPa" if waiver.level_hpa else ""
    done = f"loosened {waiver.factor:g} times" if waiver.factor else "waived"
    return f"The built-in limit of {subject} is {done}: {waiver.reason}"
