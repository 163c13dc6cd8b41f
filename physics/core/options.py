"""The options of an audit, and the policy among them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

from .custom_regimes import CustomRegime
from .errors import InputError
from .options_file import read_mapping
from .read_options import ReadOptions
from .registry import declared
from .strict import StrictModel, unknown
from .variables import IMPLIED_REGIMES, UNITS

Axis = Literal["level", "zone", "band", "lead", "start", "member"]
MOST_PROBLEMS = 10
MOST_CUSTOM_REGIMES = 32  # a point's regimes are the bits of one integer

if TYPE_CHECKING:
    Thresholds = StrictModel
else:
    Thresholds = create_model(
        "Thresholds",
        __base__=StrictModel,
        **{name: (r.thresholds, r.thresholds()) for name, r in declared("regimes").items()},
    )


def _known(what: str, names: Iterable[str], valid: Iterable[str]) -> None:
    for name in names:
        if name not in valid:
            raise ValueError(unknown(what, name, valid))


class Limit(StrictModel):
    """A team's own bound on the rows at one address. An axis left out is pooled."""

    check: str
    metric: str = "main"
    variable: str | None = Field(None, description="Left out, every variable of the check.")
    regime: str = "all"
    zone: Literal["all", "fine", "seam", "coarse"] = "all"
    band: Literal["all", "grid", "meso", "synoptic"] = "all"
    level_hpa: PositiveFloat | None = None
    lead_hours: float | Literal["every"] | None = Field(None, description="One lead, or every.")
    max: float | None = None
    min: float | None = None
    max_ratio: PositiveFloat | None = None
    min_ratio: PositiveFloat | None = None
    severity: Literal["warn", "fail"] = "fail"

    @model_validator(mode="after")
    def _is_meaningful(self) -> Self:
        _known("check", [self.check], declared("checks"))
        _known(f"metric of {self.check}", [self.metric], declared("checks")[self.check].metrics)
        _known("variable", filter(None, [self.variable]), UNITS)
        if {self.max, self.min, self.max_ratio, self.min_ratio} == {None}:
            raise ValueError("a limit needs max, min, max_ratio or min_ratio")
        return self

    @property
    def axes(self) -> list[Axis]:
        """The axes that the limit singles out, for which results must be kept apart."""
        named: dict[Axis, bool] = {
            "level": self.level_hpa is not None,
            "zone": self.zone != "all",
            "band": self.band != "all",
            "lead": self.lead_hours is not None,
        }
        return [axis for axis, is_named in named.items() if is_named]


class Waiver(StrictModel):
    """Loosens a built-in limit, or sets it aside. What is left out is waived everywhere."""

    check: str
    reason: str = Field(max_length=500, description="The report prints it.")
    factor: float | None = Field(None, gt=1, description="Left out, the limit is not applied.")
    metric: str | None = None
    variable: str | None = None
    regime: str | None = None
    zone: Literal["all", "fine", "seam", "coarse"] | None = None
    level_hpa: PositiveFloat | None = None

    @model_validator(mode="after")
    def _is_meaningful(self) -> Self:
        if not self.reason.strip():
            raise ValueError("reason: say why the limit is waived")
        _known("check", [self.check], declared("checks"))
        metrics = declared("checks")[self.check].metrics
        _known(f"metric of {self.check}", filter(None, [self.metric]), metrics)
        _known("variable", filter(None, [self.variable]), UNITS)
        return self


class Policy(StrictModel):
    """A team's own rules: checks that must run, limits of its own, and waivers."""

    require: list[str] = Field([], description="If one cannot run, the verdict is inconclusive.")
    limits: list[Limit] = Field([])
    waivers: list[Waiver] = Field([])

    @field_validator("require")
    @classmethod
    def _are_checks(cls, names: list[str]) -> list[str]:
        _known("check", names, declared("checks"))
        return names

    @property
    def required(self) -> set[str]:
        """The checks that must run: those in `require`, and those that have a limit."""
        return {*self.require, *(limit.check for limit in self.limits)}


class InputOptions(StrictModel):
    """How to read each of the forecast, the reference and the truth."""

    forecast: ReadOptions = ReadOptions()
    reference: ReadOptions = ReadOptions()
    truth: ReadOptions = ReadOptions()


class Options(StrictModel):
    """Everything that a user can set about an audit."""

    checks: list[str] | None = Field(None, min_length=1, description="Default: all.")
    regimes: list[str] | None = Field(None, description="Default: all.")
    min_latitude: float = Field(20, ge=1, lt=90, description="For checks that divide by f.")
    regime_masks: Literal["union", "forecast", "reference"] = Field(
        "union", description="Whose regimes are used when there is a reference."
    )
    thresholds: Thresholds = Thresholds()
    custom_regimes: list[CustomRegime] = Field([], max_length=MOST_CUSTOM_REGIMES)
    climatology: list[str] = Field([], description="Files for heat_wave and cold_spell.")
    cross: list[list[Axis]] = Field([], max_length=16, description="More axes to cross in results.")
    policy: Policy = Policy()
    input: InputOptions = InputOptions()
    fields: bool = Field(False, description="In the service, also write fields.nc.")

    @field_validator("checks", "regimes", mode="before")
    @classmethod
    def _split_commas(cls, names: Any) -> Any:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        names = [*IMPLIED_REGIMES, *declared("regimes")]
        for custom in self.custom_regimes:
            if custom.name in names:
                raise ValueError(f"the regime name {custom.name!r} is taken; choose another")
            names.append(custom.name)
        _known("check", self.checks or (), declared("checks"))
        _known("regime", self.regimes or (), names)
        _known("regime", (limit.regime for limit in self.policy.limits), names)
        _known("regime", filter(None, (waiver.regime for waiver in self.policy.waivers)), names)
        return self

    def wants(self, regime: str) -> bool:
        """Whether a regime is selected, or is needed by a limit of the policy."""
        limited = any(limit.regime == regime for limit in self.policy.limits)
        return self.regimes is None or regime in self.regimes or limited

    def thresholds_of(self, regime: str) -> Any:
        """A built-in regime's thresholds, or a custom regime's definition."""
        custom = {custom.name: custom for custom in self.custom_regimes}
        return custom.get(regime) or getattr(self.thresholds, regime)

    def paths(self) -> list[str]:
        """Every file that the options name."""
        grids = (reading.grid_file for _, reading in self.input)
        return [*self.climatology, *(str(path) for path in grids if path)]


def parse_options(given: Mapping[str, Any] | None, source: str = "options") -> Options:
    """Validated options. Raises InputError, which begins with `source` and lists the problems."""
    try:
        return Options.model_validate(dict(given or {}))
    except ValidationError as error:
        problems = []
        for problem in error.errors(include_url=False)[:MOST_PROBLEMS]:
            place = ".".join(map(str, problem["loc"]))
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] != "value_error" and not isinstance(problem["input"], dict | list):
                message += f", not {problem['input']!r}"
            problems.append(f"{place}: {message}" if place else message)
        if (more := error.error_count() - MOST_PROBLEMS) > 0:
            problems.append(f"and {more:,} more")
        raise InputError(f"{source}: {'; '.join(problems)}") from None


def load_options(path: Path) -> Options:
    """Validated options from a JSON, TOML or YAML file. Raises InputError."""
    return parse_options(read_mapping(path), str(path))
