"""Many forecasts in one call: an audit each, and a summary over them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Request, Response
from sqlalchemy import update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from wxaudit.physics.core import options_file

from .. import errors
from ..bodies import AuditBody, AuditTerms, BatchBody, BatchItem
from ..problems import Refusal
from ..queue import INSPECT_DATASETS, RUN_AUDITS
from ..store import audits, batches, datasets
from ..store.database import owned
from ..store.tables import Audit, Batch, StoredDataset
from ..views import BatchView, Page
from . import receiving
from .audits import add_audit
from .common import (
    FREES_SPACE,
    WRITE_REFUSALS,
    Caller,
    Calling,
    IdempotencyKey,
    Paged,
    Wait,
    in_turn,
    wait_for,
)

router = APIRouter(prefix="/v1/batches", tags=["batches"])

FORM = {name: {"type": "string"} for name in AuditTerms.model_fields} | {"file": receiving.FILES}
BODIES = {
    "application/json": {"schema": {"$ref": "#/components/schemas/BatchBody"}},
    "multipart/form-data": {"schema": {"type": "object", "properties": FORM, "required": ["file"]}},
}


def _add(
    caller: Caller,
    terms: AuditTerms,
    items: Sequence[BatchItem],
    new: Sequence[StoredDataset],
    key: str | None,
    request: object,
) -> BatchView:
    shared = {
        name: getattr(terms, name) for name in ("reference", "truth", "model", "options", "profile")
    }

    def make(session: Session) -> BatchView:
        audits.require_room(session, caller.team, caller.service.settings.max_queued, len(items))
        batch = Batch(team=caller.team, model=terms.model, webhook_url=terms.webhook_url)
        session.add(batch)
        session.flush()
        for dataset in new:
            datasets.add(session, dataset)
        for item in items:
            own = item.model_dump(exclude={"uris"}, exclude_none=True)
            add_audit(session, caller.team, AuditBody.model_construct(**shared | own), batch.id)
        return batches.view(session, batch)

    view = caller.create_once(key, [request, terms.model_dump()], BatchView, make)
    caller.service.queue.wake(RUN_AUDITS, len(items))
    caller.service.queue.wake(INSPECT_DATASETS, len(new))
    return view


def _from_json(caller: Caller, text: bytes, key: str | None) -> BatchView:
    body = receiving.parse_json(BatchBody, text)
    caller.check_terms(body.options, body.webhook_url)
    items, new = [], []
    for given in body.forecasts:
        item = BatchItem(forecast=given) if isinstance(given, str) else given
        if item.uris:
            caller.require_sources(item.uris)
            new.append(datasets.of_uris(caller.team, item.uris))
            item = item.model_copy(update={"forecast": new[-1].id})
        items.append(item)
    return _add(caller, body, items, new, key, None)


def _from_files(caller: Caller, spool: receiving.Spool, key: str | None) -> BatchView:
    fields = {name: text.decode(errors="replace") or None for name, text in spool.fields.items()}
    try:
        options = options_file.parse_json(fields.get("options") or "null")
    except (ValueError, RecursionError) as error:
        raise Refusal("invalid_request", f"options: not JSON: {error}") from None
    terms = receiving.parse_json(AuditTerms, json.dumps(fields | {"options": options}))
    caller.check_terms(terms.options, terms.webhook_url)
    with receiving.stored(caller, [[file] for file in spool.files]) as new:
        items = [BatchItem(forecast=dataset.id) for dataset in new]
        return _add(caller, terms, items, new, key, spool.fingerprint)


@router.post(
    "",
    status_code=202,
    responses=WRITE_REFUSALS | errors.documented(408),
    openapi_extra={"requestBody": {"required": True, "content": BODIES}},
)
async def create_batch(
    request: Request, response: Response, caller: Calling, idempotency_key: IdempotencyKey = None
) -> BatchView:
    """Queues an audit for each of many forecasts: all of them, or none.

    Name datasets or URIs in JSON, or upload each forecast as a `file` part.
    """
    if receiving.media_type(request) == "multipart/form-data":
        async with receiving.spooled(request, caller.service.settings, None) as spool:
            view = await run_in_threadpool(_from_files, caller, spool, idempotency_key)
    else:
        view = await run_in_threadpool(_from_json, caller, await request.body(), idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    return view


@router.get("")
def list_batches(caller: Calling, paging: Paged, members: bool = True) -> Page[BatchView]:
    """Lists the team's batches, the newest first.

    With `members=false`, each batch has its counts and an empty list of `audits`.
    """
    view = partial(batches.view, summarise=False) if members else batches.outline
    with caller.service.database.read() as session:
        rows = paging.rows(session, Batch, Batch.team == caller.team)
        return paging.cut(rows, lambda batch: view(session, batch))


def _render(caller: Caller, id: str) -> bytes:
    database = caller.service.database
    with database.read() as session:
        session.autoflush = False
        batch = owned(session, Batch, caller.team, id)
        before, view = batch.pooled_from, batches.view(session, batch)
        pooled = {"pooled": batch.pooled, "pooled_from": batch.pooled_from}
    if pooled["pooled_from"] != before:
        # On a full disk the answer is still given, and pooled again next time.
        with suppress(OperationalError), database.write() as session:
            session.execute(update(Batch).filter_by(id=id).values(pooled))
    return view.model_dump_json().encode()


@router.get("/{id}", response_model=BatchView)
async def get_batch(request: Request, caller: Calling, id: str, wait: Wait = 0) -> Response:
    """Gives a batch's audits, and a summary of those that have finished."""
    await wait_for(request, wait, Batch, id, lambda row: row.finished_at is not None)
    return Response(await in_turn(lambda: _render(caller, id)), media_type="application/json")


@router.post("/{id}/cancel", dependencies=FREES_SPACE)
def cancel_batch(caller: Calling, id: str) -> BatchView:
    """Cancels the audits that have not finished."""
    with caller.service.database.write() as session:
        batch = owned(session, Batch, caller.team, id)
        audits.cancel_unfinished(session, Audit.batch == id)
        return batches.view(session, batch)
