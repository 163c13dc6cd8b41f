"""What can be checked, and the schemas of options and reports."""

from typing import Any

from fastapi import APIRouter

from wxaudit.physics.core.options import Options
from wxaudit.physics.core.report import Report
from wxaudit.physics.report import catalogue
from wxaudit.physics.report.catalogue import CheckEntry, RegimeEntry

from ..views import Page

router = APIRouter(prefix="/v1", tags=["catalogue"])

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


@router.get("/checks")
def list_checks() -> Page[CheckEntry]:
    """Lists the checks, with their equations, inputs and metrics."""
    return Page(items=catalogue.checks(), next_cursor=None)


@router.get("/regimes")
def list_regimes() -> Page[RegimeEntry]:
    """Lists the built-in regimes, with their default thresholds."""
    return Page(items=catalogue.regimes(), next_cursor=None)


@router.get("/schemas/report")
def get_report_schema() -> dict[str, Any]:
    """Gives the JSON Schema of a report."""
    return DIALECT | Report.model_json_schema(mode="serialization")


@router.get("/schemas/options")
def get_options_schema() -> dict[str, Any]:
    """Gives the JSON Schema of an audit's options."""
    return DIALECT | Options.model_json_schema()
