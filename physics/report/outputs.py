"""Writes a finished audit in each of its forms."""

from pathlib import Path

from pydantic_core import to_json

from ..audit.running import Outcome
from ..core.report import Report
from .table import write_csv


def write_outputs(
    outcome: Outcome,
    report: Report,
    *,
    json: Path | None = None,
    csv: Path | None = None,
    html: Path | None = None,
    fields: Path | None = None,
    figures: Path | None = None,
) -> None:
    """Writes each form whose path is given. `report` is the outcome's own, or an amended copy."""
    if json:
        json.write_bytes(to_json(report))
    if csv:
        with csv.open("w", encoding="utf-8", newline="") as file:
            write_csv(report, file)
    # Matplotlib and xarray are slow to import, and most audits need neither.
    if html:
        from .page.document import render_page

        html.write_text(render_page(outcome, report), encoding="utf-8", errors="backslashreplace")
    if fields:
        from .fields import write_fields

        write_fields(outcome, fields)
    if figures:
        from .figures import write_figures

        write_figures(outcome, report, figures)
