"""How users describe regimes of their own."""

from __future__ import annotations

import math
import unicodedata
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from .constants import GRAVITY, ZERO_CELSIUS
from .places import Box, Fix, Polygon, format_utc
from .strict import StrictModel, unknown
from .times import End, Time
from .variables import ON_LEVELS, UNITS

SPEEDS = {"wind_speed": ("u", "v"), "wind_speed_10m": ("u10", "v10")}
OTHER_UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "K": {"C": (1, ZERO_CELSIUS), "degC": (1, ZERO_CELSIUS)},
    "Pa": {"hPa": (100, 0)},
    "m2/s2": {"m": (GRAVITY, 0), "dam": (10 * GRAVITY, 0)},
    "m/s": {"kt": (1852 / 3600, 0), "km/h": (1 / 3.6, 0)},
    "kg/kg": {"g/kg": (1e-3, 0)},
    "kg/m2": {"mm": (1, 0)},
}
"""For each SI unit, the scale and offset that lead to it."""
PLAUSIBLE = {"K": (150, 350), "Pa": (20_000, 120_000), "kg/kg": (-0.1, 0.1)}


class Condition(StrictModel):
    """A threshold on one variable: it must be above a value, below one, or between two."""

    variable: str
    level_hpa: PositiveFloat | None = None
    above: float | None = None
    below: float | None = None
    units: str | None = Field(None, description="Of `above` and `below`. Default: SI.")

    @property
    def inputs(self) -> tuple[str, ...]:
        """The stored variables that it needs: two for a wind speed, and else one."""
        return SPEEDS.get(self.variable, (self.variable,))

    @property
    def si_units(self) -> str:
        return UNITS[self.inputs[0]]

    def in_si(self, value: float) -> float:
        """A value in the condition's units, converted to SI."""
        scale, offset = OTHER_UNITS.get(self.si_units, {}).get(self.units or "", (1, 0))
        return value * scale + offset

    @model_validator(mode="after")
    def _is_meaningful(self) -> Self:
        if self.variable not in UNITS | SPEEDS:
            raise ValueError(unknown("variable", self.variable, UNITS | SPEEDS))
        if (self.inputs[0] in ON_LEVELS) != (self.level_hpa is not None):
            verb = "needs" if self.level_hpa is None else "has no"
            raise ValueError(f"{self.variable} {verb} level_hpa")
        bounds = [bound for bound in (self.above, self.below) if bound is not None]
        if not bounds:
            raise ValueError("a threshold needs above, below or both")
        if len(bounds) == 2 and bounds[0] >= bounds[1]:
            raise ValueError(f"nothing is above {bounds[0]:g} and also below {bounds[1]:g}")
        choices = [self.si_units, *OTHER_UNITS.get(self.si_units, ())]
        cure = f"set units to one of {', '.join(choices)}"
        if self.units not in (None, *choices):
            raise ValueError(f"{self.variable} cannot be in {self.units!r}; {cure}")
        if self.variable == "geopotential" and not self.units:
            raise ValueError(f"geopotential may be a height or not; {cure}")
        least, greatest = PLAUSIBLE.get(self.si_units, (-math.inf, math.inf))
        for bound in bounds:
            if not least <= self.in_si(bound) <= greatest:
                units = self.units or self.si_units
                raise ValueError(f"{bound:g} {units} is no value of {self.variable}; {cure}")
        return self


class CustomRegime(StrictModel):
    """A user's own regime: the points within a place, a threshold and a period, as given."""

    name: str = Field(min_length=1, max_length=64)
    box: Box | None = None
    polygon: Polygon | None = None
    track: Annotated[tuple[Fix, ...], Field(min_length=1, max_length=10_000)] | None = None
    radius_km: float | None = Field(None, gt=0, le=10_000, description="Of a track; default 500.")
    threshold: Condition | None = None
    start: Time | None = Field(None, description="The first valid time; UTC unless it says so.")
    end: End | None = Field(None, description="The last valid time. A date means all of that day.")

    @field_validator("name")
    @classmethod
    def _is_plain(cls, name: str) -> str:
        if not name.isprintable() or name != name.strip():
            raise ValueError(f"{name!r} must be printable text with no space at either end")
        if "," in name:
            raise ValueError(f"{name!r} must have no comma, since commas separate regimes")
        return unicodedata.normalize("NFC", name)

    @model_validator(mode="after")
    def _is_meaningful(self) -> Self:
        places = [key for key in ("box", "polygon", "track") if getattr(self, key)]
        if len(places) > 1:
            raise ValueError(f"give one of {' and '.join(places)}, or make a regime of each")
        if not (places or self.threshold or self.start or self.end):
            raise ValueError("a regime needs a box, polygon, track, threshold, start or end")
        if self.radius_km and not self.track:
            raise ValueError("radius_km needs a track")
        if self.start and self.end and self.end < self.start:
            raise ValueError(
                f"end ({format_utc(self.end)}) is before start ({format_utc(self.start)})"
            )
        for before, after in zip(self.track or (), (self.track or ())[1:], strict=False):
            if after.time <= before.time:
                raise ValueError(
                    f"a track's times must increase, but {format_utc(after.time)} follows "
                    f"{format_utc(before.time)}"
                )
        return self

    @property
    def window(self) -> tuple[datetime, datetime]:
        """The first and last valid time at which the regime applies."""
        first, last = self.start or datetime.min, self.end or datetime.max
        if self.track:
            return max(first, self.track[0].time), min(last, self.track[-1].time)
        return first, last

    def covers(self, valid: datetime) -> bool:
        """Whether the regime applies at this valid time."""
        first, last = self.window
        return first <= valid <= last
