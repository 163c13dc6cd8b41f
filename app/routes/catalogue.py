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
    return Page(items=catalogue.checks(), next_cursor=None)


@router.get("/regimes")
def list_regimes() -> Page[RegimeEntry]:
    return Page(items=catalogue.regimes(), next_cursor=None)


@router.get("/schemas/report")
def get_report_schema() -> dict[str, Any]:
    return DIALECT | Report.model_json_schema(mode="serialization")


@router.get("/schemas/options")
def get_options_schema() -> dict[str, Any]:
    return DIALECT | Options.model_json_schema()
