"""The report as Python programs get it."""

from typing import Any

from wxaudit.physics.core import report as model
from wxaudit.physics.report.brief import Summary, summary_of
from wxaudit.physics.report.table import COLUMNS, flat_rows


class Report(model.Report):
    """The result of an audit: its verdict, findings, scorecard and result rows."""

    def to_dict(self) -> dict[str, Any]:
        """Exactly what the JSON report holds."""
        return self.model_dump(mode="json")

    def summary(self) -> Summary:
        """The verdict, the findings and what was examined, as the service's `/summary` has them."""
        return summary_of(self)

    def to_dataframe(self) -> Any:
        """The result rows as a pandas data frame, with the columns of the CSV."""
        import pandas as pd

        return pd.DataFrame(flat_rows(self), columns=COLUMNS)

    def _repr_html_(self) -> str:
        """How a notebook shows it: the verdict, the findings and the scorecard."""
        from wxaudit.physics.report.page.summary import render

        return render("notebook.html", self)

    def __repr__(self) -> str:
        return f"<Report {self.verdict}: {len(self.findings)} findings, {len(self.results)} rows>"

    __str__ = __repr__
