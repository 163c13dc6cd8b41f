"""Datasets: uploaded, or named by path or URI."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from .. import errors
from ..bodies import DatasetBody
from ..problems import Refusal
from ..queue import INSPECT_DATASETS
from ..store import datasets, garbage, teams
from ..store.database import owned
from ..store.tables import Garbage, StoredDataset
from ..views import DatasetStatus, DatasetView, Page
from . import receiving
from .common import (
    FREES_SPACE,
    WRITE_REFUSALS,
    Caller,
    Calling,
    IdempotencyKey,
    Paged,
    Wait,
    wait_for,
)

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

BODIES = {
    "application/octet-stream": {"schema": receiving.BINARY},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": receiving.FILES}, "required": ["file"]}
    },
    "application/json": {"schema": {"$ref": "#/components/schemas/DatasetBody"}},
}


def _add(caller: Caller, dataset: StoredDataset, key: str | None, request: object) -> DatasetView:
    def make(session: Session) -> DatasetView:
        return DatasetView.model_validate(datasets.add(session, dataset))

    return caller.create_once(key, [request, dataset.name], DatasetView, make)


def _from_files(
    caller: Caller, spool: receiving.Spool, name: str | None, key: str | None
) -> DatasetView:
    if stray := next(iter(spool.fields), None):
        raise Refusal("invalid_request", f"Unexpected part {stray!r}; name each file 'file'.")
    with receiving.stored(caller, [spool.files]) as (dataset,):
        if name:
            dataset.name = receiving.safe_name(name)
        return _add(caller, dataset, key, spool.fingerprint)


def _from_parts(caller: Caller, ids: list[str], name: str | None, key: str | None) -> DatasetView:
    with caller.service.database.read() as session:
        parts = [owned(session, StoredDataset, caller.team, id) for id in dict.fromkeys(ids)]
    if any(part.uris for part in parts):
        raise Refusal("invalid_request", "parts: only uploaded datasets can be joined.")
    whole = datasets.of_files(caller.team, [file for part in parts for file in part.files], name)
    sources = [part.key(index) for part in parts for index in range(len(part.files))]
    with garbage.provisional(caller.service, [whole.prefix]):
        for index, source in enumerate(sources):
            caller.service.storage.copy(source, whole.key(index))
        return _add(caller, whole, key, ids)


def _from_json(caller: Caller, body: DatasetBody, name: str | None, key: str | None) -> DatasetView:
    if body.uris is None:
        return _from_parts(caller, body.parts or [], name, key)
    caller.require_sources(body.uris)
    return _add(caller, datasets.of_uris(caller.team, body.uris, name), key, body.uris)


@router.post(
    "",
    status_code=201,
    responses=WRITE_REFUSALS | errors.documented(408),
    openapi_extra={"requestBody": {"required": True, "content": BODIES}},
)
async def create_dataset(
    request: Request,
    response: Response,
    caller: Calling,
    name: Annotated[str | None, Query(description="The file's name, for a raw body.")] = None,
    idempotency_key: IdempotencyKey = None,
) -> DatasetView:
    """Upload one file as the body or several as `file` parts, or name files by path or URI."""
    if receiving.media_type(request) == "application/json":
        body = receiving.parse_json(DatasetBody, await request.body())
        name = body.name or (name and receiving.safe_name(name))
        view = await run_in_threadpool(_from_json, caller, body, name, idempotency_key)
    else:
        async with receiving.spooled(request, caller.service.settings, name) as spool:
            view = await run_in_threadpool(_from_files, caller, spool, name, idempotency_key)
    caller.service.queue.wake(INSPECT_DATASETS)
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    return view


@router.get("")
def list_datasets(
    caller: Calling, paging: Paged, status: DatasetStatus | None = None
) -> Page[DatasetView]:
    """Lists the team's datasets, the newest first."""
    return paging.page(caller, StoredDataset, DatasetView, status=status)


@router.get("/{id}")
async def get_dataset(request: Request, id: str, wait: Wait = 0) -> DatasetView:
    """Gives a dataset's status, and what it holds once it has been inspected."""
    dataset = await wait_for(
        request, wait, StoredDataset, id, lambda row: row.status != "inspecting"
    )
    return DatasetView.model_validate(dataset)


@router.delete("/{id}", status_code=204, dependencies=FREES_SPACE, responses=errors.documented(409))
def delete_dataset(caller: Calling, id: str) -> None:
    """Deletes a dataset. Its reports stay, and files named by path or URI are never touched."""
    with caller.service.database.write() as session:
        teams.lock_team(session, caller.team)
        dataset = owned(session, StoredDataset, caller.team, id, lock=True)
        datasets.remove(session, dataset)
    garbage.collect(caller.service, Garbage.prefix == dataset.prefix)
