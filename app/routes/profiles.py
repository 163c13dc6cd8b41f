"""What is normal in a team's trusted archive."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator, Field, model_validator
from sqlalchemy.orm import Session

from wxaudit.physics.core import profile as stored
from wxaudit.physics.core.profile_validation import fault_in
from wxaudit.physics.core.redaction import redact
from wxaudit.physics.core.strict import StrictModel

from .. import errors
from ..bodies import AuditBody, AuditOptions, Name
from ..problems import Problem, Refusal
from ..queue import RUN_AUDITS
from ..store import audits, profiles, teams
from ..store.database import owned
from ..store.tables import Audit, StoredProfile
from ..views import ApiModel, Page, Redacted
from .audits import add_audit
from .common import (
    FREES_SPACE,
    WRITE_REFUSALS,
    Calling,
    IdempotencyKey,
    Paged,
    Wait,
    wait_for,
)
from .sending import named

router = APIRouter(prefix="/v1/profiles", tags=["profiles"])


class ProfileBody(StrictModel):
    """A profile to learn from a dataset, or a ready one. Give `dataset` or `content`."""

    dataset: Name | None = Field(None, description="The id of the trusted archive.")
    extend: Name | None = Field(None, description="A profile to add it to; that one stays as is.")
    content: stored.Profile | None = Field(None, description="From `wxaudit calibrate`.")
    name: Name | None = None
    options: AuditOptions | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.dataset is None) == (self.content is None):
            raise ValueError("give either 'dataset' or 'content'")
        if self.content and (self.extend or self.options):
            raise ValueError("'extend' and 'options' go with 'dataset'")
        if self.content and (fault := fault_in(self.content)):
            raise ValueError(f"the profile cannot be used: {fault}")
        return self


def _lines(names: str | list[str] | None) -> list[str]:
    return names.splitlines() if isinstance(names, str) else names or []


class ProfileView(ApiModel):
    """A stored profile, and whether it is ready to be used."""

    id: str
    name: Redacted[str]
    status: Literal["calibrating", "ready", "failed", "cancelled"]
    error: Problem | None
    summary: dict[str, Any] | None = Field(description="All of the profile but its normals.")
    is_usable: bool = Field(True, description="Ready, and from enough times for an audit.")
    files: Annotated[list[str], BeforeValidator(_lines)] = Field([], description="The archive's.")
    created_at: datetime


@router.post("", status_code=202, responses=WRITE_REFUSALS)
def create_profile(
    caller: Calling, body: ProfileBody, response: Response, idempotency_key: IdempotencyKey = None
) -> ProfileView:
    """Stores a ready profile, or queues the calibration of one from a trusted archive."""
    caller.check_terms(body.options, None)

    def make(session: Session) -> ProfileView:
        profile = StoredProfile(team=caller.team, name=body.name or "profile", status="calibrating")
        session.add(profile)
        session.flush()
        if body.content:
            profiles.fill(profile, body.content)
        else:
            audits.require_room(session, caller.team, caller.service.settings.max_queued)
            terms = AuditBody(
                forecast=body.dataset or "", options=body.options, profile=body.extend
            )
            audit = add_audit(session, caller.team, terms, calibrates=profile.id)
            profile.name, profile.files = body.name or audit.forecast_name, audit.forecast_files
        return ProfileView.model_validate(profile)

    view = caller.create_once(idempotency_key, body.model_dump(), ProfileView, make)
    caller.service.queue.wake(RUN_AUDITS)
    response.headers["Location"] = f"{router.prefix}/{view.id}"
    return view


@router.get("")
def list_profiles(caller: Calling, paging: Paged) -> Page[ProfileView]:
    """Lists the team's profiles, the newest first."""
    return paging.page(caller, StoredProfile, ProfileView)


@router.get("/{id}")
async def get_profile(request: Request, id: str, wait: Wait = 0) -> ProfileView:
    """Gives a profile's status and summary."""
    profile = await wait_for(
        request, wait, StoredProfile, id, lambda row: row.status != "calibrating"
    )
    return ProfileView.model_validate(profile)


@router.get("/{id}/profile.json", response_model=stored.Profile, responses=errors.documented(409))
def get_profile_file(caller: Calling, id: str) -> Response:
    """Gives a ready profile as the JSON file that `--profile` takes."""
    with caller.service.database.read() as session:
        profile = owned(session, StoredProfile, caller.team, id)
        if profile.content is None:
            raise Refusal(
                "conflict", f"There is no file: the profile's status is {profile.status}."
            )
        headers = named(redact(profile.name), id, "profile.json")
        return Response(profile.content, 200, headers, "application/json")


@router.post("/{id}/cancel", dependencies=FREES_SPACE)
def cancel_profile(caller: Calling, id: str) -> ProfileView:
    """Cancels a profile's calibration, if that has not finished."""
    with caller.service.database.write() as session:
        profile = owned(session, StoredProfile, caller.team, id)
        audits.cancel_unfinished(session, Audit.calibrates == id)
        session.refresh(profile)
        return ProfileView.model_validate(profile)


@router.delete("/{id}", status_code=204, dependencies=FREES_SPACE, responses=errors.documented(409))
def delete_profile(caller: Calling, id: str) -> None:
    """Deletes a profile, and cancels its calibration if that has not finished."""
    with caller.service.database.write() as session:
        teams.lock_team(session, caller.team)
        profile = owned(session, StoredProfile, caller.team, id)
        audits.cancel_unfinished(session, Audit.calibrates == id)
        profiles.remove(session, profile)
