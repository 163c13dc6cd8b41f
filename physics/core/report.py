"""The report, as outside programs see it."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

Verdict = Literal["pass", "warn", "fail", "inconclusive"]
Status = Literal["pass", "warn", "fail", "not_assessed"]
Severity = Literal["warn", "fail"]
Yardstick = Literal["reference", "built_in", "baseline", "policy", "truth", "start", "profile"]
Time = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]

Interval = tuple[float, float]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "warn": 0, "fail": 1, "inconclusive": 3}
LONGEST_HEADLINE = 140


class Part(BaseModel):
    """The base of every part of a report. NaN and infinity are not allowed."""

    model_config = ConfigDict(allow_inf_nan=False, json_schema_serialization_defaults_required=True)


class Addressed(Part):
    """What a result is about. "all" or null means pooled over that axis."""

    check: str
    metric: str = "main"
    variable: str | None = None
    regime: str = "all"
    zone: str = "all"
    band: str = "all"
    level_hpa: float | None = None
    top_hpa: float | None = None
    lead_hours: float | None = None
    start: Time | None = None
    member: int | None = None


class Row(Addressed):
    """One statistic. The fields up to `member` are its address; "all" or null means pooled."""

    value: float | None
    units: str
    mean: float | None = None
    p99: float | None = None
    points: int = 0
    coverage: float | None = None
    status: Status = "not_assessed"
    compared_value: float | None = None
    reference_value: float | None = None
    ratio: float | None = None
    ratio_interval: tuple[float, float] | None = None
    profile_value: float | None = None

    @property
    def is_pooled_main(self) -> bool:
        """Whether it is a check's main value over all zones, scales, levels and times."""
        return self.zone == "all" and self.is_main_of_its_zone

    @property
    def is_main_of_its_zone(self) -> bool:
        """Whether it is a check's main value over all scales, levels and times."""
        axes = {self.level_hpa, self.lead_hours, self.start, self.member}
        return (self.metric, self.band, axes) == ("main", "all", {None})


class Intervention(Part):
    """What filtering the suspect variable did to the failed check."""

    variable: str
    check: str
    below_km: float
    excess_removed: float
    rmse_change: float | None = None


class Growth(Part):
    """How a finding's excess changes with event severity and with lead time."""

    behaviour: Literal["graceful", "catastrophic"]
    quiet_ratio: float | None = None
    extreme_ratio: float | None = None
    extreme_regime: str | None = None
    doubling_hours: float | None = None
    lead_factor: float | None = None
    """How many times it grew from the first step to the last."""


def headline_of(message: str) -> str:
    """A message up to its first colon or full stop, cut at a word if that is too long."""
    opening = re.split(r"(?<=[.!?])\s|: ", message, maxsplit=1)[0]
    opening += "." * (not opening.endswith((".", "!", "?")))
    if len(opening) <= LONGEST_HEADLINE:
        return opening
    return opening[: LONGEST_HEADLINE - 1].rsplit(" ", 1)[0] + "\N{HORIZONTAL ELLIPSIS}"


class Finding(Part):
    """One cause, with the lists that say where it is."""

    severity: Severity
    kind: str
    headline: str = Field("", max_length=LONGEST_HEADLINE, description="The fault in one line.")
    message: str
    checks: list[str] = []
    regimes: list[str] = []
    variables: list[str] = []
    levels_hpa: list[float] = []
    zones: list[str] = []
    bands: list[str] = []
    members: list[int] = []
    first_lead_hours: float | None = None
    yardstick: Yardstick = "built_in"
    limit: Literal["law", "norm"] | None = Field(
        None,
        description="Whether a built-in limit is what air cannot do, or what models seldom do.",
    )
    sources: int | None = Field(None, description="How many sound models stand behind that norm.")
    intervention: Intervention | None = None
    growth: Growth | None = None
    position: tuple[float, float] | None = Field(
        None, description="The latitude and longitude of the event that it names."
    )
    worst: Addressed | None = Field(
        None, description="Where the message's number is from. A broken field has no `check`."
    )

    @model_validator(mode="after")
    def _fill_headline(self) -> Self:
        self.headline = self.headline or headline_of(self.message)
        return self

    @property
    def details(self) -> str:
        """The message, less an opening that only repeats the headline."""
        opening = re.match(re.escape(self.headline.rstrip(".")) + r"(\.?$|\. |(: ))", self.message)
        if not opening:
            return self.message
        rest = self.message[opening.end() :]
        # The name of a variable keeps its case.
        is_name = rest.partition(" ")[0] in self.variables
        return rest[:1].upper() + rest[1:] if opening[2] and not is_name else rest


class LayerScore(Part):
    """A cell of the scorecard, in one part of the column."""

    layer: str
    check: str
    regime: str
    status: Status
    value: float | None = None
    units: str | None = None


class NotAssessed(Part):
    """A check or regime that could not be assessed, and why."""

    check: str | None = None
    regime: str | None = None
    reason: str


class Examined(Part):
    """What one variable was compared with, and so what a pass says of it."""

    variable: str
    held_against: list[str]
    """The other variables that it was compared with."""
    yardsticks: list[Yardstick]
    checks: list[str]
    needs: str | None = None
    """What would let it be compared with another variable, if it was not."""


class InExtreme(Part):
    """A residual inside a regime, against its yardstick and against quiet weather."""

    value: float | None
    quiet_value: float | None = None
    ratio: float | None = Field(None, description="To the yardstick; null if that is a bare limit.")
    ratio_interval: Interval | None = Field(None, description="95%, with each event as a sample.")
    quiet_ratio: float | None = None
    excess: float | None = Field(None, description="`ratio` over `quiet_ratio`.")
    excess_interval: Interval | None = None


class Extreme(InExtreme):
    """One balance check inside one regime of extreme weather."""

    check: str
    regime: str
    zone: str = "all"
    units: str
    yardstick: Yardstick = "built_in"
    events: int
    status: Status = "not_assessed"
    flagged: list[str] = Field([], description="The check's metrics that warn or fail there.")
    grid_band: InExtreme | None = Field(
        None,
        description="The same at the grid scale, where that is much further from the yardstick.",
    )

    @property
    def worst_scale(self) -> InExtreme:
        """The grid band if it is given, and else all scales together."""
        return self.grid_band or self


class StressPoint(Part):
    """A check's ratio to its yardstick, in the events of one range of intensity."""

    intensity: float
    ratio: float
    ratio_interval: Interval
    events: int


class StressCurve(Part):
    """How a check's ratio to its yardstick changes with the intensity of a regime's events."""

    check: str
    regime: str
    zone: str = "all"
    band: str = "all"
    yardstick: Yardstick
    intensity: str = Field(description="What measures it, such as `depth`.")
    units: str
    quiet_ratio: float | None = None
    points: list[StressPoint]
    leaves_at: float | None = Field(
        None, description="In an entry that warns or fails: the intensity from which it departs."
    )
    behaviour: Literal["graceful", "catastrophic"] | None = None


class RegimeSummary(Part):
    """A regime's definition, whether it was found, and its share of the area (0 to 1)."""

    name: str
    status: Literal["found", "absent", "not_assessed"]
    definition: str
    area_fraction: float | None = None
    forecast_area_fraction: float | None = None
    reference_area_fraction: float | None = None


class TrackPoint(Part):
    """A storm's position in degrees, strength and size at one time."""

    time: Time
    lat: float
    lon: float
    pressure_hpa: float | None
    depth_hpa: float | None = None
    cut_by_edge: bool = False
    peak_wind_ms: float | None = None
    max_wind_radius_km: float | None = None
    gale_radius_km: float | None = None
    warm_core_k: float | None = None
    tilt_km: float | None = None


class RadialProfile(Part):
    """Means over rings around a storm's centre."""

    time: Time
    radius_km: list[float]
    wind_ms: list[float | None]
    pressure_rise_hpa: list[float | None]


class EventResidual(Part):
    """RMS of a check's headline quantity around one storm, over its life."""

    check: str
    value: float
    units: str
    reference_value: float | None = None


class EventMatch(Part):
    """The same storm in the reference."""

    track: list[TrackPoint]
    mean_distance_km: float
    pressure_difference_hpa: float | None = None
    profile: RadialProfile | None = None


class Event(Part):
    """One storm: its track, its strength, and the checks' residuals around it."""

    kind: str
    status: Status = "not_assessed"
    track: list[TrackPoint]
    start: Time | None = None
    member: int | None = None
    regimes: list[str] = []
    min_pressure_hpa: float | None = None
    depth_hpa: float | None = None
    deepening_bergerons: float | None = None
    deepening_window_hours: float | None = None
    residuals: list[EventResidual] = []
    reference: EventMatch | None = None
    fleeting: bool = False
    """Whether it is shallow and gone within hours. Such events come last."""
    profile: RadialProfile | None = None
    """Its radial profile at the time when it is deepest."""

    @property
    def deepest(self) -> TrackPoint:
        """The point of its track at which it is deepest."""
        return max(self.track, key=lambda point: point.depth_hpa or 0)


class Skill(Part):
    """The RMSE and bias of one field against the truth or the reference, in `units`."""

    variable: str
    level_hpa: float | None = None
    lead_hours: float | None = None
    against: Literal["truth", "reference"]
    units: str
    rmse: float
    bias: float
    reference_rmse: float | None = None


class StartSkill(Part):
    """The RMSE of one run, over its leads and members."""

    variable: str
    level_hpa: float | None = None
    start: Time
    rmse: float


class Curve(Part):
    """A spectrum, radial profile or distribution, for plots."""

    check: str
    name: str
    dataset: Literal["forecast", "reference"] = "forecast"
    level_hpa: float | None = None
    regime: str = "all"
    x_label: str
    y_label: str
    x: list[float]
    y: list[float | None]


class GridSummary(Part):
    """A grid's kind and size, and the spacing and size of each zone."""

    kind: Literal["regular", "curvilinear", "unstructured", "stretched"]
    points: int
    zones: list[str]
    spacing_km: dict[str, float] = {}
    zone_points: dict[str, int] = {}
    is_global: bool = False
    area_km2: float | None = None
    centre: tuple[float, float, float] | None = Field(
        None, description="The mean of the points as unit vectors, weighted by area."
    )


class DatasetSummary(Part):
    """What was read of a dataset, and what was assumed in reading it."""

    grid: GridSummary
    levels_hpa: list[float]
    times: list[Time]
    members: list[int]
    variables: list[str]
    assumptions: list[str]
    starts: list[Time] = []
    files: list[str] = []


class Description(DatasetSummary):
    """What `wxaudit inspect` and the API say of a dataset."""

    checks: list[str] = []
    regimes: list[str] = []
    not_assessed: list[NotAssessed] = []
    damage: list[str] = []


class ProfileSummary(Part):
    """The profile that an audit was held against."""

    name: str | None
    """Its file's name, or its name in the service. None for one that was never saved."""
    times: int
    periods: list[tuple[Time, Time]]


class Provenance(Part):
    """The version, options and input checksums of an audit, and each stage's seconds."""

    version: str
    options: dict[str, Any]
    checksums: dict[str, dict[str, str]]
    timings: dict[str, float]


class Report(Part):
    """The result of an audit: the verdict, the findings behind it, and every statistic."""

    schema_version: Literal[1] = 1
    verdict: Verdict
    findings: list[Finding]
    scorecard: dict[str, dict[str, Status]]
    extremes: list[Extreme] = []
    stress_curves: list[StressCurve] = []
    layers: list[LayerScore] = []
    results: list[Row]
    not_assessed: list[NotAssessed]
    unjudged: list[NotAssessed] = []
    """Checks that ran, but that no yardstick covers."""
    waivers: list[str] = []
    """The built-in limits that the policy loosens or waives, each with its reason."""
    examined: list[Examined] = []
    regimes: list[RegimeSummary]
    events: list[Event]
    skill: list[Skill]
    skill_by_start: list[StartSkill] = []
    curves: list[Curve] = []
    forecast: DatasetSummary
    reference: DatasetSummary | None = None
    truth: DatasetSummary | None = None
    profile: ProfileSummary | None = None
    provenance: Provenance

    def scalars(self) -> dict[str, float]:
        """Each check's pooled main value by regime, under names such as `geostrophic/cyclone`.

        A check that takes its variables one by one has names such as `noise_geopotential/all`, and
        a stretched grid adds its zones, as in `geostrophic/cyclone_fine`.
        """
        return {
            scalar_name(row.check, row.regime, row.zone, row.variable): row.value
            for row in self.results
            if row.is_main_of_its_zone and row.value is not None
        }


def scalar_name(check: str, regime: str, zone: str, variable: str | None = None) -> str:
    """The flat name of a main value. MLflow's file store forbids both `a/b` and `a/b/c`."""
    place = regime if zone == "all" else f"{regime}_{zone}"
    return f"{check}_{variable}/{place}" if variable else f"{check}/{place}"
