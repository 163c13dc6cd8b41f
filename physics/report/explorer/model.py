"""What can be asked of the explorer, and what it answers."""

from typing import Literal, Self
from urllib.parse import urlencode

from pydantic import Field, model_validator

from ...checks.contract import all_checks
from ...core.report import Part, Severity, Time
from ...core.strict import StrictModel, unknown
from ...core.variables import UNITS

DERIVED = {
    "wind_speed": ("u", "v"),
    "vorticity": ("u", "v"),
    "divergence": ("u", "v"),
    "wind_speed_10m": ("u10", "v10"),
}
"""Fields that can be mapped like variables, each with the variables that it is made from."""
LARGEST_VALUE = 1e39  # beyond float32

Layer = tuple[float, float | None]
"""A level in hPa; or a layer's bottom and top."""


class MapView(StrictModel):
    """What to map. A level or a time that the forecast lacks gives the nearest that it has."""

    check: str | None = Field(None, description="Maps this check's residual, not a variable.")
    metric: str = "main"
    variable: str | None = None
    band: Literal["all", "grid"] = Field("all", description="`grid`: under six spacings only.")
    level_hpa: float | None = Field(None, gt=0)
    top_hpa: float | None = Field(None, gt=0)
    lead_hours: float | None = None
    start: Time | None = None
    time: Time | None = Field(None, description="A valid time, in place of `lead_hours`.")
    member: int | None = None
    zone: Literal["all", "fine", "seam", "coarse"] = "all"
    regime: str = Field("all", max_length=200, description="The regime to outline.")
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-360, le=360)
    span_km: float | None = Field(None, ge=0.1, le=20_000, description="From top to bottom.")
    low: float | None = Field(None, ge=-LARGEST_VALUE, le=LARGEST_VALUE)
    high: float | None = Field(None, ge=-LARGEST_VALUE, le=LARGEST_VALUE)
    difference: float | None = Field(
        None, ge=0, le=LARGEST_VALUE, description="With `low` and `high`, it fixes the colours."
    )

    @model_validator(mode="after")
    def _refuse_what_no_forecast_has(self) -> Self:
        if self.variable is not None and self.variable not in UNITS | DERIVED:
            raise ValueError(unknown("variable", self.variable, UNITS | DERIVED))
        if self.check is not None:
            if self.check not in all_checks():
                raise ValueError(unknown("check", self.check, all_checks()))
            if self.metric not in (metrics := all_checks()[self.check].metrics):
                raise ValueError(unknown("metric", self.metric, metrics))
            if metrics[self.metric].formula:
                raise ValueError(
                    f"{self.check}'s {self.metric} is made from sums over an area, so it has no "
                    "map; choose one of the fields that the audit's explorer lists"
                )
        for names in (("lat", "lon", "span_km"), ("low", "high")):
            if len({getattr(self, name) is None for name in names}) > 1:
                raise ValueError(f"give {', '.join(names)} together, or none of them")
        if (self.low or 0) > (self.high or 0):
            raise ValueError("low must not be above high")
        return self

    @property
    def query(self) -> str:
        """The view as the query of an address."""
        return urlencode(self.model_dump(mode="json", exclude_defaults=True))


class FieldChoice(Part):
    """A variable or a residual that can be mapped."""

    title: str
    check: str | None = None
    metric: str = "main"
    variable: str | None = None
    layers: list[Layer] = Field([], description="Those of a variable come with its map.")


class FindingLink(Part):
    """A finding, and the query of the map that shows it."""

    severity: Severity
    headline: str
    query: str


class StormLink(Part):
    """A storm to zoom to: when it is deepest, and its time, latitude and longitude at each step."""

    name: str
    time: Time
    start: Time | None
    member: int | None
    track: list[tuple[Time, float, float]]


class Choices(Part):
    """What can be mapped of one audit."""

    fields: list[FieldChoice]
    zones: list[str]
    regimes: list[str]
    findings: list[FindingLink]
    storms: list[StormLink]
    first_query: str
    """The map to begin with."""


class Step(Part):
    """One time of a run."""

    start: Time
    lead_hours: float
    time: Time


class Place(Part):
    """The centre and the height of a close-up."""

    lat: float
    lon: float
    span_km: float


class Projection(Part):
    """Equal Earth, or Lambert's azimuthal equal-area projection about `centre`."""

    centre: tuple[float, float] | None
    extent: tuple[float, float, float, float] = Field(description="Left, right, bottom, top in m.")
    radius: float
    columns: int
    rows: int


class Scale(Part):
    """Classes of colour. The outermost also take the values beyond them."""

    bounds: list[float]
    colours: list[str]
    labels: list[str]
    units: str


class Line(Part):
    """Lines over a map, as the data of an SVG path in pixels."""

    kind: Literal["graticule", "coast", "isolines", "track"]
    path: str
    label: str = ""


class Text(Part):
    """A label at a pixel of a map."""

    kind: Literal["latitude", "longitude", "storm"]
    x: float
    y: float
    text: str


class Panel(Part):
    """The forecast, the reference or their difference, pixel by pixel from the top left."""

    name: Literal["Forecast", "Reference", "Difference"]
    values: str = Field(
        description="Base64 of zlib of little-endian float32: the nearest point's value; NaN where "
        "it is left out or missing, and infinity outside the grid."
    )
    flags: str = Field(
        description="Likewise, a byte each: 1 if painted as `marked`, plus 2 in the regime, plus 4 "
        "times the zone (0 fine, 1 seam, 2 coarse)."
    )
    scale: Scale
    statistics: dict[str, float] = Field(
        description="The least, mean, rms and greatest in the zone, by area; empty with no value."
    )
    marked: str | None = Field(description="What is wrong at the marked points.")
    lines: list[Line]
    texts: list[Text]


class DrawnMap(Part):
    """A map, with the view that it shows and the views next to it."""

    view: MapView
    title: str
    meaning: str
    units: str
    notes: list[str]
    steps: list[Step]
    step: int = Field(description="The index in `steps` of the time that is shown.")
    starts: list[Time]
    members: list[int]
    levels_hpa: list[float] = Field(description="Those of the variable; none for a residual.")
    largest: Place = Field(description="Around the marked points or the largest values.")
    projection: Projection
    lines: list[Line]
    texts: list[Text]
    panels: list[Panel]
