"""Audits, profiles, comparisons and repairs in this process, with no service."""

import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import Options, load_options, parse_options
from wxaudit.physics.core.profile import Profile, load_profile
from wxaudit.physics.report.comparison.model import Comparison
from wxaudit.physics.report.destinations import check_outputs
from wxaudit.physics.report.outputs import write_outputs
from wxaudit.report import Report

PathLike = str | os.PathLike[str]
OptionsLike = Mapping[str, Any] | PathLike | None
ProfileLike = Profile | Mapping[str, Any] | PathLike | None


def _source(given: Any) -> Source:
    many = isinstance(given, list | tuple | set) or hasattr(given, "__next__")
    parts = [
        os.fspath(p) if isinstance(p, os.PathLike) else p for p in (given if many else [given])
    ]
    if not parts:
        raise InputError("no files were given; pass a path, an xarray dataset, or a list of them")
    return Source(parts)


def _options(given: OptionsLike) -> Options:
    if isinstance(given, str | os.PathLike):
        return load_options(Path(given))
    return parse_options(given)


def _profile(given: ProfileLike) -> Profile | None:
    if given is None:
        return None
    return load_profile(os.fspath(given) if isinstance(given, os.PathLike) else given)


def _files(*given: object) -> list[PathLike]:
    return [each for each in given if isinstance(each, str | os.PathLike)]


def _yardsticks(
    reference: Any, truth: Any, profile: ProfileLike
) -> tuple[Source | None, Source | None, Profile | None]:
    first, second = (None if given is None else _source(given) for given in (reference, truth))
    return first, second, _profile(profile)


def audit(
    forecast: Any,
    reference: Any = None,
    truth: Any = None,
    options: OptionsLike = None,
    profile: ProfileLike = None,
    *,
    scheduler: str = "auto",
    workers: int | None = None,
    html: PathLike | None = None,
    fields: PathLike | None = None,
    figures: PathLike | None = None,
) -> Report:
    """Audit a forecast. Raises `wxaudit.InputError` if a file or option is refused.

    Args:
        forecast: A path, glob or xarray dataset, or a list of them that make one dataset.
        reference: A trusted model or analysis for the same times, on any grid.
        truth: What happened, for RMSE and ensemble spread.
        options: A mapping, or the path of a JSON, TOML or YAML file.
        profile: What `calibrate` returned, or the path that it was saved to.
        scheduler: `auto`, `synchronous`, `threads`, `processes`, or a Dask cluster's address.
        workers: How many snapshots to work on at once; by default one for each core.
        html: Where to write the report as a page with maps.
        fields: Where to write residual fields and masks as NetCDF.
        figures: A folder for each figure as PNG and PDF, with its data as CSV.
    """
    chosen, inputs = (
        _options(options),
        Inputs(_source(forecast), *_yardsticks(reference, truth, profile)),
    )
    read = [*inputs.paths(), *chosen.paths(), *_files(options, profile)]
    check_outputs(read, {"html": html, "fields": fields}, {"figures": figures})
    with run(inputs, chosen, Executor(scheduler, workers)) as outcome:
        page, netcdf, folder = (None if p is None else Path(p) for p in (html, fields, figures))
        write_outputs(outcome, outcome.report, html=page, fields=netcdf, figures=folder)
    return Report.model_construct(**dict(outcome.report))


def residuals(
    forecast: Any, checks: Sequence[str] | str | None = None, options: OptionsLike = None
) -> Any:
    """Residual fields and regime masks as a lazy xarray dataset, named as in fields.nc.

    Storms are tracked at once, and one time is read to learn the layout. The rest waits.
    """
    from wxaudit.physics.report.lazy import residual_dataset

    chosen = _options(options)
    if checks is not None:
        chosen = parse_options(chosen.model_dump(exclude_unset=True) | {"checks": checks})
    return residual_dataset(_source(forecast), chosen)


def calibrate(
    data: Any,
    options: OptionsLike = None,
    *,
    extend: ProfileLike = None,
    scheduler: str = "auto",
    workers: int | None = None,
) -> Profile:
    """Learn what is normal from trusted data. Keep the result with its `save(path)`.

    Args:
        data: Analyses or a physics model on the grid to be audited, for any dates.
        extend: A profile to add the data to. It is left as it is.
    """
    from wxaudit.physics.audit import calibrating

    executor = Executor(scheduler, workers)
    profile = calibrating.calibrate(_source(data), _options(options), _profile(extend), executor)
    if profile.shortfall:
        warnings.warn(f"no audit can use this profile yet: {profile.shortfall}", stacklevel=2)
    return profile


def compare(
    models: Mapping[str, Any],
    reference: Any = None,
    truth: Any = None,
    options: OptionsLike = None,
    profile: ProfileLike = None,
    *,
    scheduler: str = "auto",
    workers: int | None = None,
    html: PathLike | None = None,
) -> Comparison:
    """Audit two or more models, given by name, and say which to use. The rest is as for `audit`."""
    from wxaudit.physics.report.comparison import auditing

    if not isinstance(models, Mapping):
        raise InputError("give the models by name, as in {'old': old_paths, 'new': new_paths}")
    sources = {str(name): _source(given) for name, given in models.items()}
    reference_source, truth_source, loaded_profile = _yardsticks(reference, truth, profile)
    executor, chosen = Executor(scheduler, workers), _options(options)
    read = [
        path
        for each in (*sources.values(), reference_source, truth_source)
        if each
        for path in each.paths
    ]
    check_outputs([*read, *chosen.paths(), *_files(options, profile)], {"html": html})
    comparison = auditing.compare(
        sources, reference_source, truth_source, chosen, loaded_profile, executor
    )
    if html:
        from wxaudit.physics.report.comparison.page import render_comparison

        page = render_comparison(comparison)
        Path(html).write_text(page, encoding="utf-8", errors="backslashreplace")
    return comparison


def repair(
    forecast: Any,
    reference: Any = None,
    truth: Any = None,
    options: OptionsLike = None,
    profile: ProfileLike = None,
    *,
    out: PathLike | None = None,
    scheduler: str = "auto",
    workers: int | None = None,
) -> Any:
    """The forecast with the noise and artefacts that an audit finds filtered out.

    Returns an xarray dataset in the input's layout (a data tree for a file with groups), or a
    list of them for several inputs. Its `history` says what was filtered, and a warning says what
    could not be repaired. With `out`, it is written there instead, and the path is returned.
    """
    from wxaudit.physics.repair import repairing
    from wxaudit.physics.repair.conversion import load

    inputs = Inputs(_source(forecast), *_yardsticks(reference, truth, profile))
    chosen = _options(options)
    check_outputs([*inputs.paths(), *chosen.paths(), *_files(options, profile)], {"out": out})
    in_files = any(isinstance(path, str) for path in inputs.forecast.paths)
    with tempfile.TemporaryDirectory(prefix="wxaudit-") as scratch:
        target = Path(out) if out else Path(scratch, "repaired") if in_files else None
        done = repairing.repair(inputs, target, chosen, Executor(scheduler, workers))
        results = done.results
        if in_files and not out:
            results = [load(path) for path in results]
    if done.unrepaired:
        warnings.warn(f"not repaired: {' '.join(done.unrepaired)}", stacklevel=2)
    return Path(out) if out else results[0] if len(results) == 1 else results
