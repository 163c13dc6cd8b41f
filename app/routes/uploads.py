"""Resumable uploads: tus 1.0 with its creation, expiration and termination extensions."""

import base64
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, timedelta
from email.utils import format_datetime
from pathlib import Path
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Depends, Header, Request, Response
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from .. import errors
from ..bodies import PRINTABLE
from ..gate import TUS_VERSION
from ..problems import Refusal
from ..queue import INSPECT_DATASETS
from ..store import datasets, garbage
from ..store.database import now, owned
from ..store.folders import upload_file
from ..store.tables import Upload
from ..views import UploadView
from . import receiving
from .common import FREES_SPACE, WRITE_REFUSALS, Caller, Calling, IdempotencyKey

router = APIRouter(prefix="/v1/uploads", tags=["uploads"], responses=errors.documented(412, 423))

LIFE = timedelta(days=7)
CHUNK_TYPE = "application/offset+octet-stream"


async def _require_version(
    tus_resumable: Annotated[str | None, Header(examples=[TUS_VERSION])] = None,
) -> None:
    if tus_resumable != TUS_VERSION:
        raise Refusal(
            "unsupported_version",
            f"Send 'Tus-Resumable: {TUS_VERSION}'.",
            {"Tus-Version": TUS_VERSION},
        )


SPEAKS_TUS = [Depends(_require_version)]


def _file_name(metadata: str) -> str:
    pairs = dict(pair.strip().partition(" ")[::2] for pair in metadata.split(","))
    try:
        given = base64.b64decode(pairs.get("filename") or pairs.get("name", ""), validate=True)
    except ValueError:
        raise Refusal("bad_request", "Upload-Metadata: the file name is not base64.") from None
    return receiving.safe_name(given.decode(errors="replace"))


def _find(caller: Caller, id: str) -> Upload:
    with caller.service.database.read() as session:
        return owned(session, Upload, caller.team, id)


def _path(caller: Caller, id: str) -> Path:
    return upload_file(caller.service.settings.spool_dir, id)


def _offset(caller: Caller, upload: Upload) -> int:
    try:
        return upload.length if upload.is_complete else _path(caller, upload.id).stat().st_size
    except FileNotFoundError:
        return 0


@contextmanager
def _appending(caller: Caller, upload: Upload) -> Iterator[BinaryIO]:
    """Opens the upload's file under a lock, which the system drops if the process dies."""
    with _path(caller, upload.id).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                "locked", "Another request is writing to this upload.", {"Retry-After": "1"}
            ) from None
        yield file


def _save(caller: Caller, id: str, file: BinaryIO) -> Upload:
    """Makes what has arrived durable, and turns a whole upload into its dataset."""
    service = caller.service
    file.flush()
    os.fsync(file.fileno())
    with service.database.write() as session:
        upload = owned(session, Upload, caller.team, id, lock=True)
        upload.expires_at = now(session) + LIFE
    if not upload.is_complete and _offset(caller, upload) == upload.length:
        dataset = datasets.of_files(caller.team, [{"name": upload.name, "size": upload.length}])
        dataset.id = id
        with garbage.provisional(service, [dataset.prefix]):
            service.storage.put(_path(caller, id), dataset.key(0))
            with service.database.write() as session:
                upload = owned(session, Upload, caller.team, id, lock=True)
                upload.is_complete = True
                datasets.add(session, dataset)
        service.queue.wake(INSPECT_DATASETS)
    if upload.is_complete:
        _path(caller, id).unlink(missing_ok=True)
    return upload


def _progress(caller: Caller, upload: Upload) -> dict[str, str]:
    headers = {
        "Upload-Offset": str(_offset(caller, upload)),
        "Upload-Length": str(upload.length),
        "Upload-Expires": format_datetime(upload.expires_at, usegmt=True),
        "Cache-Control": "no-store",
    }
    if upload.tus_metadata:
        headers["Upload-Metadata"] = upload.tus_metadata
    if upload.is_complete:
        headers["Content-Location"] = f"/v1/datasets/{upload.id}"
    return headers


def _finish_if_whole(caller: Caller, id: str) -> Upload:
    upload = _find(caller, id)
    if not upload.is_complete and _offset(caller, upload) == upload.length:
        with _appending(caller, upload) as file:
            return _save(caller, id, file)
    return upload


@router.options("", status_code=204)
def describe_uploads(caller: Calling, response: Response) -> None:
    """Gives the tus version, its extensions and the largest upload, as headers."""
    response.headers["Tus-Version"] = TUS_VERSION
    response.headers["Tus-Extension"] = "creation,expiration,termination"
    response.headers["Tus-Max-Size"] = str(caller.service.settings.max_upload_bytes)


@router.post("", status_code=201, dependencies=SPEAKS_TUS, responses=WRITE_REFUSALS)
def create_upload(
    caller: Calling,
    response: Response,
    upload_length: Annotated[int, Header(ge=0)],
    upload_metadata: Annotated[
        str, Header(pattern=PRINTABLE, description="`filename` and the name in base64.")
    ] = "",
    idempotency_key: IdempotencyKey = None,
) -> UploadView:
    """Starts a resumable upload. With its last byte it becomes the dataset of the same id."""

    def make(session: Session) -> UploadView:
        receiving.require_space(caller.service.settings, upload_length)
        upload = Upload(
            team=caller.team,
            name=_file_name(upload_metadata),
            length=upload_length,
            tus_metadata=upload_metadata.strip(),
            expires_at=now(session) + LIFE,
        )
        session.add(upload)
        session.flush()
        return UploadView.model_validate(upload)

    view = caller.create_once(idempotency_key, [upload_length, upload_metadata], UploadView, make)
    if upload_length == 0:  # whole already, and the client will send no more
        _finish_if_whole(caller, view.id)
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    response.headers["Upload-Expires"] = format_datetime(view.expires_at.astimezone(UTC), True)
    return view


@router.head("/{id}", dependencies=SPEAKS_TUS, response_class=Response)
def get_upload_offset(caller: Calling, id: str) -> Response:
    """Gives the number of bytes that have arrived, as `Upload-Offset`."""
    # The service may have died between the last byte and the dataset.
    return Response(headers=_progress(caller, _finish_if_whole(caller, id)))


@router.patch(
    "/{id}",
    status_code=204,
    dependencies=SPEAKS_TUS,
    responses=WRITE_REFUSALS | errors.documented(408, 415),
    openapi_extra={"requestBody": {"content": {CHUNK_TYPE: {"schema": receiving.BINARY}}}},
)
async def append_to_upload(
    request: Request, caller: Calling, id: str, upload_offset: Annotated[int, Header(ge=0)]
) -> Response:
    """Appends the body to an upload, at `Upload-Offset`."""
    upload = await run_in_threadpool(_find, caller, id)
    if receiving.media_type(request) != CHUNK_TYPE:
        raise Refusal("unsupported_media_type", f"Send 'Content-Type: {CHUNK_TYPE}'.")
    with _appending(caller, upload) as file:
        upload = await run_in_threadpool(_find, caller, id)
        if upload_offset != (offset := _offset(caller, upload)):
            raise Refusal("conflict", f"The upload stands at offset {offset}; resume from there.")
        request.state.body_limit = upload.length - offset
        if receiving.declared_size(request) > request.state.body_limit:
            raise Refusal("too_large", "The body goes past the upload's declared length.")
        await receiving.receive_body(request, caller.service.settings, file.write)
        upload = await run_in_threadpool(_save, caller, id, file)
    return Response(status_code=204, headers=_progress(caller, upload))


@router.delete("/{id}", status_code=204, dependencies=SPEAKS_TUS + FREES_SPACE)
def delete_upload(caller: Calling, id: str) -> None:
    """Deletes an upload. A dataset that it has become stays."""
    with _appending(caller, _find(caller, id)):
        with caller.service.database.write() as session:
            session.delete(owned(session, Upload, caller.team, id, lock=True))
        _path(caller, id).unlink(missing_ok=True)
