"""Applies the checks' rules to the sums of their fields.

Leads, starts and members are judged as time series, all at once. Only a time at which something
departs is then read by itself, since whom a departure accuses, and its words, are of that time.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from ..checks.cells import Cells
from ..checks.contract import all_checks
from ..checks.evidence import Evidence
from ..checks.residuals import residual_rule
from ..checks.rules import Reading
from ..statistics.estimates import metric_of, rank
from ..statistics.totals import Address
from .departures import Results
from .yardsticks import Yardstick

TimeSeries = Mapping[Address, Sequence[Reading]]


def time_series(evidence: Evidence) -> TimeSeries:
    """The readings of every time series."""
    return {at: [*_readings(evidence, at)] for at in _addresses(evidence) if at.along}


def doubtful_times(
    evidence: Evidence, series: TimeSeries, yardsticks: Sequence[Yardstick], results: Results
) -> Iterator[Address]:
    """The single times at which a time series leaves a limit. The others go into `results`."""
    for address, readings in series.items():
        if readings:
            doubtful = results.screen(readings, yardsticks)
            yield from map(address.at, compress(evidence.estimates.times(address.along), doubtful))


def field_readings(evidence: Evidence, single_times: Iterable[Address] = ()) -> Iterator[Reading]:
    """The readings at each level and band over all times, and those at some single times."""
    pooled = [address for address in _addresses(evidence) if not address.along]
    for address in sorted([*pooled, *single_times], key=rank):
        yield from _readings(evidence, address)


def _addresses(evidence: Evidence) -> Iterator[Address]:
    for name, addresses in evidence.addresses.items():
        columns = evidence.columns if all_checks()[name].judges_columns else ()
        own = (column for column in columns if column.check == name and evidence.own(column))
        yield from dict.fromkeys([*own, *addresses])


def _readings(evidence: Evidence, address: Address) -> Iterator[Reading]:
    """A reading for each rule that holds somewhere."""
    cells, tolerance = Cells(evidence, address), metric_of(address).tolerance
    usual = [residual_rule(cells, tolerance)] if tolerance else []
    try:
        rules = [*usual, *all_checks()[address.check].rules(cells)]
    except Exception as error:  # the check may be another package's
        raise RuntimeError(f"the rules of the check {address.check} failed: {error!r}") from error
    for rule in rules:
        if rule.from_reference or np.any(rule.holds):
            yield cells.reading(rule)
