"""Judges each event over its life, and all the events of a regime together."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple

from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...core.report import Row
from ...core.variables import QUIET
from ...core.words import literal, place_name
from ...features.events import EventState, lives
from ...regimes.contract import all_regimes
from ...snapshot.snapshot import Dataset
from ..contract import Check, Measured, Series, Summary
from ..rules import Reading
from ..shared import tables
from .fields import HIGHEST_LEVEL
from .measuring import evaluate
from .relations import Value
from .rules import AT_ONE_TIME, USUAL, sigmas_for_median, sigmas_for_one

NAME = "event_balance"
LASTING = 3  # times in a row; a departure must show in most of them
FEWEST_EVENTS = 4  # to be judged together
NOUNS = {"cyclone": "low", "heavy_precipitation": "area of heavy rain", "blocking": "block"}
NOUNS |= {"rapid_pressure_change": "area of rapid pressure change"}


class Sample(NamedTuple):
    """One metric of one event at one time."""

    event: EventState
    found: Value
    errors_out: float
    """From the usual value, in standard errors."""


def require(dataset: Dataset) -> None:
    """It needs two variables that one of its relations holds against each other."""
    if not any({*usual.variables} <= dataset.forecast.variables.keys() for usual in USUAL.values()):
        raise Unavailable("needs geopotential with a wind or temperature, or mslp with u10 and v10")


def _noun(regime: str) -> str:
    words = regime.replace("_", " ")
    return NOUNS.get(regime, words) if regime in all_regimes() else f"area of {words}"


def _named(event: EventState) -> str:
    """Such as "the low of 968 hPa at 47.0N 94.0W on 2010-10-26 12 UTC"."""
    pressure = event.centre.pressure_hpa if event.centre else None
    noun = _noun(event.regime) + (f" of {pressure:.0f} hPa" if pressure else "")
    when = f"{event.moment.valid:%Y-%m-%d %H} UTC"
    return f"the {noun} at {place_name(event.lat, event.lon)} on {when}"


def _middle(samples: Sequence[Sample]) -> Sample:
    """The median; of two that share that place, the nearer to the usual value."""
    ranked = sorted(samples, key=lambda sample: sample.found.value)
    middle = ranked[(len(ranked) - 1) // 2 : len(ranked) // 2 + 1]
    return min(middle, key=lambda sample: abs(sample.errors_out))


def _own_life(event: EventState) -> Hashable:
    return event.moment.start, event.moment.member, event.track, event.zone


def _each_event(samples: Sequence[Sample], tested: int) -> Iterator[Reading]:
    """A departure must last, or be so much the larger."""
    sigmas = sigmas_for_one(tested)
    for life in lives(samples, lambda sample: sample.event, _own_life):
        spans = [life[at : at + LASTING] for at in range(max(len(life) - LASTING + 1, 1))]
        middles = [*map(_middle, spans)]
        tests = [(middle, sigmas) for middle in middles]
        tests += [(sample, sigmas + AT_ONE_TIME) for sample in life]
        worst, limit = max(tests, key=lambda test: abs(test[0].errors_out) - test[1])
        lasting = [
            span for span, m in zip(spans, middles, strict=True) if abs(m.errors_out) > sigmas
        ]
        departing = [s for span in lasting for s in span if abs(s.errors_out) > sigmas]
        departing += [s for s in life if abs(s.errors_out) > sigmas + AT_ONE_TIME]
        first = min(sample.event.moment.lead_hours for sample in (worst, *departing))
        event = worst.event
        reading = _reading(worst, limit, _named(event), event.moment._asdict())
        yield replace(reading, track=event.track, position=(event.lat, event.lon), first_lead=first)


def _together(samples: Sequence[Sample]) -> Iterator[Reading]:
    each = [_middle(life) for life in lives(samples, lambda sample: sample.event)]
    if len(each) >= FEWEST_EVENTS:
        middle, worst = _middle(each), max(each, key=lambda sample: abs(sample.errors_out))
        noun = _noun(middle.event.regime)
        plural = noun.replace(" of", "s of", 1) if " of" in noun else f"{noun}s"
        reading = _reading(
            middle, sigmas_for_median(len(each)), f"most of {len(each)} {plural}", {}
        )
        words = f"{reading.rule.symptom.words} The worst is {literal(_named(worst.event))}."
        symptom = replace(reading.rule.symptom, words=words)
        yield replace(reading, rule=replace(reading.rule, symptom=symptom))


def _reading(sample: Sample, sigmas: float, words: str, when: tables.Axes) -> Reading:
    event, found, usual = sample.event, sample.found, USUAL[sample.found.metric]
    row = tables.row(NAME, found.metric, found.value, regime=event.regime, zone=event.zone, **when)
    rule = usual.rule(found, sigmas)
    return tables.reading(row, rule, notes={"event": words}, surroundings=usual.surroundings(found))


def _rows(metric: str, regime: str, samples: Sequence[Sample]) -> Iterator[Row]:
    """The mean of all events, at each lead and in each zone. The surer ones count for more."""
    groups: dict[tuple[tuple[str, object], ...], list[Sample]] = defaultdict(list)
    for sample in samples:
        axes = {"lead_hours": sample.event.moment.lead_hours, "zone": sample.event.zone}
        for place in ((), *((axis,) for axis in axes.items() if axis[1] != "all")):
            groups[place].append(sample)
    for place, own in groups.items():
        value = fmean([s.found.value for s in own], [s.found.weight for s in own])
        yield tables.row(NAME, metric, value, regime=regime, points=len(own), **dict(place))


def samples_of(metric: str, series: Series) -> Iterator[Sample]:
    """One metric, wherever it was measured."""
    for _, found in series:
        if found.name == "event" and metric in found.value.metrics:
            event, metrics, numbers = found.value
            value = Value(metric, *numbers[metrics.index(metric)].tolist())
            yield Sample(event, value, USUAL[metric].errors_out(value))


def _quiet_rows(series: Series) -> Iterator[Row]:
    gains = defaultdict(list)
    for zone, gain in (found.value for _, found in series if found.name == QUIET):
        gains[zone].append(gain)
    for zone, own in gains.items():
        yield tables.row(NAME, "main", median(own), regime=QUIET, zone=zone, points=len(own))


def summarise(measured: Measured) -> Summary:
    """Rows and readings for each metric and regime."""
    summary = Summary()
    for metric in USUAL:
        by_regime: dict[str, list[Sample]] = defaultdict(list)
        for sample in samples_of(metric, measured.own):
            by_regime[sample.event.regime].append(sample)
        tested = sum(map(len, by_regime.values()))
        for regime, samples in by_regime.items():
            summary.rows += _rows(metric, regime, samples)
            summary.readings += _each_event(samples, tested)
            for zone in dict.fromkeys(sample.event.zone for sample in samples):
                summary.readings += _together([s for s in samples if s.event.zone == zone])
    if not summary.rows:
        raise Unavailable("no event was found that is large and strong enough to be judged")
    summary.rows += _quiet_rows(measured.own)
    return summary


def _metric(description: str, units: str = "1", *also_reads: str) -> Metric:
    return Metric(description, units, "mean", also_reads=also_reads)


EVENT_BALANCE = Check(
    name=NAME,
    rank=33,
    title="The balance of each event",
    equation="((V - c) . grad) V + f k x V = -grad(Phi), in the frame that moves with the event at "
    "c; and other relations inside it, against its surroundings",
    citation="The momentum equation; Holton and Hakim (2013), chapter 3",
    inputs=(),
    metrics={
        "main": _metric("The wind's side of the momentum equation, over the height gradient's"),
        "lower_gain": _metric("The same in a storm at 900-750 hPa"),
        "upper_gain": _metric("The same in a storm at 350-200 hPa"),
        "outer_gain": _metric("The same in the 400 km around a storm"),
        "angle": _metric("How far the wind's side is turned anticlockwise", "degrees"),
        "coherence": _metric("The correlation of the two sides"),
        "surface_gain": _metric("The same gain for the 10 m wind and the isobars, over water"),
        "thickness": _metric("The hydrostatic residual, less that of the surroundings", "K"),
        "sea_level": _metric(
            "Sea-level pressure minus what heights imply, likewise", "hPa", "temperature"
        ),
        "surface_wind": _metric("The 10 m wind's share of the wind above, over the surroundings'"),
        "surface_angle": _metric("Its turn from that wind, towards low pressure", "degrees"),
        "ascent": _metric("Omega's gain on the divergence, over that of the surroundings"),
        "ascent_coherence": _metric("The correlation of omega's side with the divergence"),
        "inversion": _metric("The 2 m temperature minus that of the air above, at 6.5 K/km", "K"),
        "overturning": _metric("Its excess over a dry adiabat", "K"),
        "rain_humidity": _metric(
            "Relative humidity at 850-500 hPa, weighted by the rain", "%", "temperature"
        ),
        "rain_ascent": _metric("The same for ascent", "Pa/s"),
    },
    evaluate=evaluate,
    highest_level=HIGHEST_LEVEL,
    is_balance=True,
    require=require,
    summarise=summarise,
    uses_storms=True,
    has_usual_size=False,
    is_compared=False,
)
