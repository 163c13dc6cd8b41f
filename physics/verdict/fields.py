"""Applies the checks' rules to the sums of their fields."""

from collections.abc import Iterator

import numpy as np

from ..checks.cells import Cells
from ..checks.contract import all_checks
from ..checks.evidence import Evidence
from ..checks.residuals import residual_rule
from ..checks.rules import Reading
from ..statistics.estimates import metric_of


def field_readings(evidence: Evidence) -> Iterator[Reading]:
    """A reading for each rule that holds somewhere, at each level, band and time."""
    for name, addresses in evidence.addresses.items():
        check = all_checks()[name]
        if check.judges_columns:
            columns = (a for a in evidence.columns if a.check == name and evidence.own(a))
            addresses = [*dict.fromkeys([*columns, *addresses])]
        for address in addresses:
            cells, tolerance = Cells(evidence, address), metric_of(address).tolerance
            usual = [residual_rule(cells, tolerance)] if tolerance else []
            try:
                rules = [*usual, *check.rules(cells)]
            except Exception as error:  # the check may be another package's
                raise RuntimeError(f"the rules of the check {name} failed: {error!r}") from error
            for rule in rules:
                if rule.from_reference or np.any(rule.holds):
                    yield cells.reading(rule)
