"""What is normal in a team's trusted archive, as it is stored."""

import shutil
import tempfile
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from .errors import InputError
from .report import Part, ProfileSummary, Time

SEASONS = ("DJF", "MAM", "JJA", "SON")
FEWEST_TIMES, FEWEST_DAYS = 8, 3


def season_of(time: datetime) -> str:
    """The season of a time: DJF, MAM, JJA or SON."""
    return SEASONS[time.month % 12 // 3]


class ProfileGrid(Part):
    """What identifies the grid that a profile was made on."""

    kind: str
    points: int
    spacing_km: float
    centre: tuple[float, float, float]
    """The mean of the points as unit vectors, which does not depend on their order."""

    def __str__(self) -> str:
        return f"a {self.kind} grid of {self.points:,} points, {self.spacing_km:.3g} km apart"


class Season(Part):
    """How much of an archive fell in one season."""

    snapshots: int = Field(0, ge=0)
    times: int = Field(0, ge=0)
    days: float = Field(0, ge=0, description="Of different weather.")


class Normal(Part):
    """The statistics of one measurement over an archive, taken one snapshot at a time."""

    check: str
    metric: str
    symptom: str = Field("", description="Tells apart two readings of one metric.")
    variable: str | None = None
    band: str = "all"
    level_hpa: float | None = None
    top_hpa: float | None = None
    cells: dict[str, tuple[int, float, float, float, float]] = Field(
        description="By 'season zone regime': samples, mean, standard deviation, least, greatest."
    )


class Profile(Part):
    """What each measurement usually is in a trusted archive. `wxaudit calibrate` makes one."""

    profile_version: Literal[1] = 1
    made_by: str
    grid: ProfileGrid
    min_latitude: float
    periods: list[tuple[Time, Time]] = Field(description="The first and last time of each archive.")
    seasons: dict[str, Season]
    notes: list[str] = Field([])
    variables: list[str] | None = Field(None, description="The archive's; null if not recorded.")
    normals: list[Normal]
    name: str | None = Field(None, exclude=True, description="What reports call it; not stored.")

    @property
    def summary(self) -> ProfileSummary:
        """What a report says of it."""
        return ProfileSummary(name=self.name, times=self.times, periods=self.periods)

    @property
    def times(self) -> int:
        """The number of valid times in all seasons."""
        return sum(season.times for season in self.seasons.values())

    @property
    def days(self) -> float:
        """The number of days of different weather in all seasons."""
        return sum(season.days for season in self.seasons.values())

    @property
    def shortfall(self) -> str | None:
        """Why the archive was too short for the profile to be used; None if it was not."""
        if self.times >= FEWEST_TIMES and self.days >= FEWEST_DAYS:
            return None
        return (
            f"it is from too few times: {self.times} over {self.days:.3g} days, where at least "
            f"{FEWEST_TIMES} over {FEWEST_DAYS} days are needed to tell how the weather varies. "
            "Add more with `wxaudit calibrate --extend`"
        )

    def to_dict(self) -> dict[str, Any]:
        """The profile as plain data that can be written as JSON."""
        return self.model_dump(mode="json", exclude_none=True)

    def save(self, path: str | Path) -> None:
        """Writes it as JSON. An earlier profile at `path` stays whole until the new one is."""
        target, content = Path(path).resolve(), self.model_dump_json(exclude_none=True)
        if not target.is_file():
            Path(path).write_text(content, encoding="utf-8")
            return
        with tempfile.TemporaryDirectory(prefix=".wxaudit-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_text(content, encoding="utf-8")
            shutil.copymode(target, draft)
            draft.replace(target)

    def __repr__(self) -> str:
        return f"<Profile of {self.grid}: {len(self.normals)} measurements, {self.times} times>"

    __str__ = __repr__


def load_profile(given: Profile | Mapping[str, Any] | str | Path) -> Profile:
    """A profile from itself, its plain data or its JSON file. Raises InputError."""
    if isinstance(given, Profile):
        return given
    name = "the profile" if isinstance(given, Mapping) else str(given)
    try:
        if isinstance(given, Mapping):
            return Profile.model_validate(given)
        content = Path(given).read_bytes().removeprefix(b"\xef\xbb\xbf")
        return Profile.model_validate_json(content).model_copy(update={"name": Path(given).name})
    except OSError as error:
        raise InputError(
            f"{name}: {error.strerror}. Make a profile with `wxaudit calibrate`"
        ) from None
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        raise InputError(
            f"{name} is not a profile that this version can read ({cause}). Make one with "
            "`wxaudit calibrate`"
        ) from None
