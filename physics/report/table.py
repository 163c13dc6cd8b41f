"""The result rows as a flat table."""

import csv
from collections.abc import Iterator
from typing import Any, TextIO

from ..core.report import Report, Row

COLUMNS = [
    *(name for name in Row.model_fields if name not in ("ratio_interval", "profile_value")),
    "ratio_low",
    "ratio_high",
    "profile_value",
]


def flat_rows(report: Report) -> Iterator[dict[str, Any]]:
    """Each result row as a mapping by the names of `COLUMNS`."""
    for row in report.results:
        cells = row.model_dump(mode="json")
        cells["ratio_low"], cells["ratio_high"] = cells.pop("ratio_interval") or (None, None)
        yield cells


def inert(cell: Any) -> Any:
    """A cell, quoted if a spreadsheet would run it as a formula, as it might a regime's name."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def write_csv(report: Report, file: TextIO) -> None:
    """Writes the result rows as CSV, with a header."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([inert(cells[name]) for name in COLUMNS] for cells in flat_rows(report))
