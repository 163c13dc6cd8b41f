"""Options that settle how a dataset is read."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from .strict import StrictModel, unknown
from .times import Time
from .variables import UNITS

AXES = ("latitude", "longitude", "level", "time", "start", "lead", "member")
OTHER_FORMS = (
    "geopotential_height",
    "potential_temperature",
    "relative_humidity",
    "mixing_ratio",
    "w",
    "pressure",
    "wind_speed",
    "wind_from_direction",
    "wind_speed_10m",
    "wind_from_direction_10m",
)

Hours = Annotated[float, Field(gt=0, le=1e6)]


class ReadOptions(StrictModel):
    """What the user knows about one dataset that its files do not say, or say wrongly."""

    names: dict[str, str] = Field({}, description="Variable or axis to its name in the file.")
    units: dict[str, str] = Field({}, description="Variable or axis to its true units.")
    channels: list[str] | None = Field(
        None, min_length=1, description="The names of an array's channels, in order."
    )
    array: str | None = Field(None, description="Which of several arrays of channels to read.")
    wind_frame: Literal["auto", "earth", "grid"] = Field(
        "auto", description="Whether winds point east and north or along the grid's axes."
    )
    anonymous: bool = Field(False, description="Read s3:// and gs:// without credentials.")
    grid_file: str | None = Field(None, description="A file that holds the coordinates.")
    projection: dict[str, str | float | list[float]] | None = Field(
        None, description="CF grid mapping attributes, for a file that lacks them."
    )
    repeated_points: Literal["equal", "first"] = Field(
        "equal", description="Points at one place must have equal values, or the first is read."
    )
    start: Time | None = Field(None, description="The start of the forecast.")
    step_hours: Hours | None = Field(None, description="The step of a time axis with no values.")
    files_are_members: bool = Field(False, description="Each file is one ensemble member.")
    accumulation: Literal["auto", "start", "step"] | Hours = Field(
        "auto", description="Totals run from the start, over one step, or over so many hours."
    )
    saturation: Literal["auto", "water", "mixed"] = Field(
        "auto", description="Relative humidity is over water, or over ice in cold air."
    )
    levels_hpa: list[Annotated[float, Field(gt=0, le=1100)]] | None = Field(
        None, min_length=1, description="Read only these levels; model levels go to them."
    )
    starts: list[Time] | None = Field(None, min_length=1, description="Read only these starts.")
    period: tuple[Time, Time] | None = Field(None, description="Read only these valid times.")
    members: list[int] | None = Field(None, min_length=1, description="Read only these members.")
    max_lead_hours: float | None = Field(None, ge=0, description="Read no later lead.")

    @field_validator("names")
    @classmethod
    def _known_roles(cls, names: dict[str, str]) -> dict[str, str]:
        valid = (*UNITS, *OTHER_FORMS, *AXES)
        for role in names:
            if role not in valid:
                raise ValueError(unknown("variable or axis", role, valid))
        return names
