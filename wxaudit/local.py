"""An audit in this process, with no service."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import load_options, parse_options
from wxaudit.physics.report.outputs import write_outputs
from wxaudit.report import Report

PathLike = str | os.PathLike[str]


def _source(given: Any) -> Source:
    many = isinstance(given, list | tuple | set) or hasattr(given, "__next__")
    parts = [
        os.fspath(p) if isinstance(p, os.PathLike) else p for p in (given if many else [given])
    ]
    if not parts:
        raise InputError("no files were given; pass a path, an xarray dataset, or a list of them")
    return Source(parts)


def audit(
    forecast: Any,
    reference: Any = None,
    truth: Any = None,
    options: Mapping[str, Any] | PathLike | None = None,
    *,
    scheduler: str = "auto",
    workers: int | None = None,
    html: PathLike | None = None,
    fields: PathLike | None = None,
) -> Report:
    """Audit a forecast. Raises `wxaudit.InputError` if a file or option is refused.

    Args:
        forecast: A path, glob or xarray dataset, or a list of them that make one dataset.
        reference: A trusted model or analysis for the same times, on any grid.
        truth: What happened, for RMSE and ensemble spread.
        options: A mapping, or the path of a JSON, TOML or YAML file.
        scheduler: `auto`, `synchronous`, `threads`, `processes`, or a Dask cluster's address.
        workers: How many snapshots to work on at once; by default one for each core.
        html: Where to write the report as a page with maps.
        fields: Where to write residual fields and masks as NetCDF.
    """
    chosen = (
        load_options(Path(options))
        if isinstance(options, str | os.PathLike)
        else parse_options(options)
    )
    others = (None if given is None else _source(given) for given in (reference, truth))
    with run(Inputs(_source(forecast), *others), chosen, Executor(scheduler, workers)) as outcome:
        page, netcdf = (None if path is None else Path(path) for path in (html, fields))
        write_outputs(outcome, outcome.report, html=page, fields=netcdf)
    return Report.model_construct(**dict(outcome.report))
