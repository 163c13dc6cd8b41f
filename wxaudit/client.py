"""A service's HTTP API, from Python."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from wxaudit.connection import Connection, ServiceError, error_from
from wxaudit.physics.audit.request import Progress
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import load_options, parse_options
from wxaudit.physics.core.profile import Profile, load_profile
from wxaudit.physics.core.report import Row
from wxaudit.physics.formats.remote import is_uri
from wxaudit.physics.report.brief import Summary
from wxaudit.report import Report
from wxaudit.uploading import upload

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
OptionsLike = Mapping[str, Any] | PathLike | None

POLL_SECONDS = 1.0
ROWS_A_PAGE = 1000
LONG_POLL_SECONDS = 25.0  # under the idle limit of common proxies


def _quiet(stage: str, fraction: float) -> None:
    """The progress of a caller who asked for none."""


def _listed(paths: Paths) -> list[str]:
    is_one = isinstance(paths, str | os.PathLike) or hasattr(paths, "data_vars")
    given: list[Any] = [paths] if is_one else list(paths)  # type: ignore[arg-type]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise InputError("a service is sent files: write the dataset to one and give its path")
    return [os.fspath(path) for path in given]


def _checked(options: OptionsLike) -> dict[str, Any]:
    is_file = isinstance(options, str | os.PathLike)
    parsed = load_options(Path(options)) if is_file else parse_options(options)  # type: ignore[arg-type]
    return parsed.model_dump(mode="json", exclude_unset=True)


def _audit_path(id: str) -> str:
    return f"/v1/audits/{quote(id, safe='')}"


def _filter_text(value: object) -> str:
    if value is None:
        return "null"
    return value.isoformat() if isinstance(value, datetime) else str(value)


class Client:
    """A client of a wxaudit service.

    Raises `wxaudit.InputError` for a refused file or option, else `wxaudit.ServiceError`.

    Args:
        url: The service's address.
        api_key: By default `WXAUDIT_API_KEY`.
        patience: For how many seconds to retry while the service is down or busy.
    """

    def __init__(self, url: str, api_key: str | None = None, *, patience: float = 300) -> None:
        self._connection = Connection(url, api_key or os.environ.get("WXAUDIT_API_KEY"), patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections to the service."""
        self._connection.http.close()

    def audit(
        self,
        forecast: Paths,
        reference: Paths | None = None,
        truth: Paths | None = None,
        options: OptionsLike = None,
        *,
        model: str | None = None,
        profile: str | None = None,
        timeout: float | None = None,
        progress: Progress = _quiet,
    ) -> Report:
        """Upload, audit, wait, and return the report, as `wxaudit.audit` does."""
        id = self.submit(
            forecast, reference, truth, options, model=model, profile=profile, progress=progress
        )
        self.wait(id, timeout, progress)
        return self.report(id)

    def submit(
        self,
        forecast: Paths,
        reference: Paths | None = None,
        truth: Paths | None = None,
        options: OptionsLike = None,
        *,
        model: str | None = None,
        profile: str | None = None,
        progress: Progress = _quiet,
    ) -> str:
        """Upload, and return the id of the queued audit."""
        checked = _checked(options)
        ids = [
            None if paths is None else self.upload(paths, progress) for paths in (reference, truth)
        ]
        return self.start(
            self.upload(forecast, progress), *ids, options=checked, model=model, profile=profile
        )

    def upload(self, paths: Paths, progress: Progress = _quiet) -> str:
        """The id of one dataset made of files, folders or patterns. URIs are read in place."""
        listed = _listed(paths)
        if not any(map(is_uri, listed)):
            return upload(self._connection, listed, progress)
        if not all(map(is_uri, listed)):
            raise InputError("one dataset cannot mix local files and URIs; give only one kind")
        return self.link(listed)

    def link(self, uris: Paths) -> str:
        """The id of a dataset that the service reads in place: its own paths, or URIs."""
        return self._create("/v1/datasets", {"uris": _listed(uris)})

    def start(
        self,
        forecast: str,
        reference: str | None = None,
        truth: str | None = None,
        *,
        options: OptionsLike = None,
        model: str | None = None,
        profile: str | None = None,
    ) -> str:
        """The id of a newly queued audit of datasets, which are given by their ids."""
        datasets = {"forecast": forecast, "reference": reference, "truth": truth}
        terms = {"profile": profile or None, "model": model, "options": _checked(options)}
        return self._create("/v1/audits", datasets | terms)

    def add_profile(self, profile: Profile | PathLike, name: str | None = None) -> str:
        """The id under which the service keeps a profile that `calibrate` made."""
        content = load_profile(profile if isinstance(profile, Profile) else os.fspath(profile))
        body = {"content": content.to_dict(), "name": name or content.name}
        return self._create("/v1/profiles", body)

    def _create(self, path: str, body: Mapping[str, Any]) -> str:
        try:
            return str(self._connection.json("POST", path, json=body)["id"])
        except ServiceError as error:
            if error.code == "forbidden":  # a path outside those that the service may read
                raise InputError(str(error)) from None
            raise

    def status(self, id: str, wait: float = 0) -> dict[str, Any]:
        """An audit as the API gives it, after up to `wait` seconds for a final status."""
        return self._connection.json("GET", _audit_path(id), params={"wait": wait})

    def wait(
        self, id: str, timeout: float | None = None, progress: Progress = _quiet
    ) -> dict[str, Any]:
        """The audit once it has run, whatever its verdict. Raises if it failed or was cancelled."""
        end = time.monotonic() + (float("inf") if timeout is None else timeout)
        poll = LONG_POLL_SECONDS if progress is _quiet else POLL_SECONDS
        while True:
            audit = self.status(id, min(poll, max(end - time.monotonic(), 0)))
            if audit["status"] == "succeeded":
                return audit
            if audit["status"] == "failed":
                raise error_from(audit["error"])
            if audit["status"] == "cancelled":
                raise ServiceError(f"audit {id} was cancelled", "cancelled")
            if time.monotonic() >= end:
                message = f"audit {id} is still {audit['status']} after {timeout:g} s; it goes on"
                raise ServiceError(message, "timeout")
            place = f", place {audit['place']}" if audit.get("place") else ""
            progress((audit["stage"] or audit["status"]) + place, audit["progress"])

    def cancel(self, id: str) -> None:
        """Cancels a queued or running audit."""
        self._connection.request("POST", f"{_audit_path(id)}/cancel")

    def report(self, id: str) -> Report:
        """The report of a finished audit."""
        response = self._connection.request("GET", f"{_audit_path(id)}/report")
        return Report.model_validate_json(response.content)

    def summary(self, id: str) -> Summary:
        """A finished audit's verdict, findings and what was examined, in under 20 kB."""
        response = self._connection.request("GET", f"{_audit_path(id)}/summary")
        return Summary.model_validate_json(response.content)

    def results(self, id: str, **filters: object) -> Iterator[Row]:
        """A finished audit's rows, filtered as in `check="geostrophic", level_hpa=500`.

        None selects the rows that pool an axis, and a list those that match any of its values.
        """
        query = {
            name: [*map(_filter_text, given if isinstance(given, list | tuple) else [given])]
            for name, given in filters.items()
        }
        rows = self._items(f"{_audit_path(id)}/results", {"limit": ROWS_A_PAGE, **query})
        return map(Row.model_validate, rows)

    def scalars(self, id: str) -> dict[str, float]:
        """As `Report.scalars`, without fetching the whole report."""
        return self._connection.json("GET", f"{_audit_path(id)}/scalars")

    def download(self, id: str, name: str, path: PathLike) -> None:
        """Saves `report`, `report.html`, `results.csv` or `fields.nc` of an audit to `path`."""
        address = f"{_audit_path(id)}/{quote(name, safe='')}"
        # The destination is touched only once the whole has arrived.
        with tempfile.TemporaryFile() as whole:
            self._connection.persist(lambda: self._connection.once("GET", address, into=whole))
            whole.seek(0)
            with open(path, "wb") as file:
                shutil.copyfileobj(whole, file)

    def history(self, model: str, **filters: str) -> Iterator[dict[str, Any]]:
        """A model's runs, the latest first. Filters are `check`, `regime` and `status`."""
        return self._items("/v1/models/history", {"name": model, **filters})

    def _items(self, path: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        while True:
            page = self._connection.json("GET", path, params=query)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]
