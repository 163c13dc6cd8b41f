"""The shape of the smallest scales, by lead: mean |fourth difference| / mean |second difference|.

Weather changes the amplitude of small scales fourfold, but hardly their shape. So the forecast's
own start says what its grid should hold: blur lowers the ratio, and noise takes it towards the 3.4
of white noise. A physics model's spin-up raises it too, but stays far from white.
Spin-up also adds wind and height together, so height that roughens alone is no motion of the air.
"""

from collections import defaultdict

import numpy as np

from ..core.arrays import Doubles, Field, Indices, plain
from ..core.compiled import kernel
from ..core.errors import Unavailable
from ..core.limits import NEVER, Tolerance, WarnFail
from ..core.metrics import Metric
from ..grids.index_blocks import runs_of_points
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Check, LevelBarrier, Measured, Measurement, Output, Summary, always
from .noise.small_scales import AMPLITUDES
from .rules import Rule, Symptom
from .shared import tables
from .shared.areas import SYSTEM_AREA, by_area
from .shared.levels import each_field

ALOFT = ("geopotential", "temperature", "u", "v", "specific_humidity")
VARIABLES = (*ALOFT, "mslp", "t2m", "u10", "v10")
FEWEST_DIFFERENCES = 500
BLURRED = 1.4, 1.25, 1.15  # times under the start, for one weather system, a continent, the globe
ONE_LEVEL, FAILING = 1.15, 1.15  # times more
PRESSURE = 1.35  # times more for geopotential, whose second difference is mostly of large scales
SHRUNK, GROWN = 1.4, 1.5  # the fourth difference itself must change too
NEARLY_WHITE, WHITER = 2.7, WarnFail(1.15, 1.3)  # real fields reach 2.6, near the ground
WHITE_NOISE_GAIN = 6.7  # its mean |fourth difference|, over its standard deviation
PACKING_GAIN = 3.0  # a mean |fourth difference| under so many packing steps is rounding
MOST_REPEATED = 0.3  # of the differences; a start with more zeros was filled in by blocks
RIPPLED = WarnFail(2.0, 2.5)  # times the start's height at small scales, for each unit of wind

Differences = dict[float | None, dict[float, Doubles]]
"""By level and lead, the means of |fourth| and |second| difference, repeats and packing step."""

BLUR = Symptom(
    "over_smoothing",
    "The forecast grows too smooth in $names$where: the sharpness of $variable$at is $measure.",
)
NOISE = Symptom(
    "noise",
    "There is grid-scale noise in $names$where: the sharpness of $variable$at "
    "is $measure, where white noise has 3.4.",
)
RIPPLES = Symptom(
    "ripples",
    "Ripples grow in $names$where with no wind to go with them: its fourth difference over the "
    "wind's$at is $measure.",
)


def require(dataset: Dataset) -> None:
    """It needs a start to compare with, and lines of evenly spaced points."""
    if len({moment.lead_hours for moment in dataset.forecast.moments}) < 2:
        raise Unavailable("needs two or more leads, since the first is its yardstick")
    if not runs_of_points(dataset.grid):
        raise Unavailable("needs a grid with rows, or rings of latitude")


def _differences(fields: Field, lines: Indices) -> Doubles:
    """By snapshot: the count, the sums of |fourth| and |second| differences, and the repeats."""
    return np.array([_sum_differences(plain(field), lines) for field in fields])


@kernel
def _sum_differences(field: Field, lines: Indices) -> tuple[float, float, float, float]:
    count = fourths = seconds = repeats = 0.0
    zero, x = np.float32(0), np.empty(lines.shape[1], np.float32)
    for line in range(len(lines)):
        for i in range(x.size):
            x[i] = field[np.uint32(lines[line, i])]
        known = fourth_sum = second_sum = repeated = zero
        for i in range(x.size - 4):
            here = x[i + 2]
            near, far = (x[i + 1] - here) + (x[i + 3] - here), (x[i] - here) + (x[i + 4] - here)
            fourth = abs(far - np.float32(4) * near)
            known += np.float32(fourth < np.inf)
            fourth_sum += fourth if fourth < np.inf else zero
            second_sum += abs(near) if fourth < np.inf else zero
            repeated += np.float32(here == x[i + 3])
        count, fourths = count + float(known), fourths + float(fourth_sum)
        seconds, repeats = seconds + float(second_sum), repeats + float(repeated)
    return count, fourths, seconds, repeats


def evaluate(snapshot: Snapshot) -> Output:
    """The sums of second and fourth differences of each field, by zone."""
    found = {}
    for name, level in each_field(snapshot, VARIABLES):
        yield LevelBarrier(level)
        steps = [snapshot.forecast.precision(name, moment, level) for moment in snapshot.moments]
        for zone, lines in runs_of_points(snapshot.dataset.grid).items():
            fields = snapshot.by_moment(snapshot.field(name, level))
            sums = np.sum([_differences(fields, own) for own in lines], axis=0)
            found[name, level, zone] = np.column_stack([sums, steps * sums[:, 0]])
    for position in range(len(snapshot.moments)):
        own = {key: sums[position] for key, sums in found.items()}
        yield Measurement("differences", own, position=position)


def summarise(measured: Measured) -> Summary:
    """The sharpness of each variable at each lead, to be held against its first."""
    by_lead: dict[tuple[str, float | None, str], dict[float, Doubles]] = defaultdict(dict)
    for moment, measurement in measured.own:
        for key, sums in measurement.value.items():
            by_lead[key][moment.lead_hours] = by_lead[key].get(moment.lead_hours, 0) + sums
    columns: dict[tuple[str, str], Differences] = defaultdict(dict)
    for (name, level, zone), sums_by_lead in by_lead.items():
        if min(sums[0] for sums in sums_by_lead.values()) >= FEWEST_DIFFERENCES:
            columns[name, zone][level] = {
                lead: sums[1:] / sums[0] for lead, sums in sums_by_lead.items()
            }
    summary, grid = Summary(), measured.grid
    for (name, zone), levels in columns.items():
        _add_variable(summary, name, zone, levels, grid.zone_area[zone])
        if name == "geopotential":
            _add_ripples(summary, zone, levels, *(columns.get((c, zone), {}) for c in "uv"))
    if not summary.rows:
        raise Unavailable(f"needs {FEWEST_DIFFERENCES} points or more, in rows of five")
    return summary


def _add_variable(summary: Summary, name: str, zone: str, levels: Differences, area: float) -> None:
    blurred = float(by_area(area, *BLURRED, smallest=max(BLURRED) * ONE_LEVEL))
    blurred *= PRESSURE if name == "geopotential" else 1
    harmless = AMPLITUDES[name].harmless / 2 * WHITE_NOISE_GAIN
    # A physics model spins small scales up from a smooth start, and thinning makes them white.
    matters = min(AMPLITUDES[name].warn, 5 * AMPLITUDES[name].harmless) * WHITE_NOISE_GAIN
    leads = sorted(set.intersection(*({*sums_by_lead} for sums_by_lead in levels.values())))
    if not leads:
        return
    fourth, second, repeats, step = np.array(
        [[sums_by_lead[lead] for lead in leads] for sums_by_lead in levels.values()]
    ).transpose(2, 0, 1)
    sharpness, growth = fourth / second, fourth / fourth[:, :1]
    above_packing = fourth > PACKING_GAIN * step
    had_detail = (
        above_packing[:, :1] & (fourth[:, :1] > harmless / 20) & (repeats[:, :1] < MOST_REPEATED)
    )
    had_detail &= sharpness[:, :1] < NEARLY_WHITE  # smoothing a noisy start is no blur
    noisy = (growth > GROWN) & (sharpness > NEARLY_WHITE) & (fourth > matters) & above_packing
    series = [
        (level, sharpness[row], had_detail[row] & (growth[row] < 1 / SHRUNK), noisy[row], ONE_LEVEL)
        for row, level in enumerate(levels)
    ]
    if len(levels) > 1:
        own = had_detail[:, 0] if had_detail.any() else slice(None)
        mean, shrinking = (
            np.exp(np.log(values[own]).mean(axis=0)) for values in (sharpness, growth)
        )
        lost = (shrinking < 1 / SHRUNK) & had_detail.any()
        series.append((None, mean, lost, np.zeros(len(leads), bool), 1))
    for level, values, lost, grown, lenience in series:
        below = WarnFail(blurred, blurred * FAILING).times(lenience if level else 1)
        if level and len(levels) > 1 and area < SYSTEM_AREA:  # one front may leave such an area
            below = NEVER
        reported = level is None or len(levels) == 1
        if reported:
            whole = float(values.mean())
            summary.rows.append(tables.row("sharpness", "main", whole, variable=name, zone=zone))
        for index, lead in enumerate(leads):
            place = {"variable": name, "zone": zone, "level_hpa": level, "lead_hours": lead}
            row = tables.row("sharpness", "main", values.item(index), **place)
            summary.rows += [row.model_copy(update={"level_hpa": None})] * reported
            whiter, smoother = WHITER.only(grown.item(index)), below.only(lost.item(index))
            near_white = WHITER.only(values.item(index) > NEARLY_WHITE)
            rule = Rule(
                NOISE,
                from_start=Tolerance(*whiter, below=smoother, scatter=1.0),
                from_profile=Tolerance(*near_white, below=below),
                low_symptom=BLUR,
            )
            summary.readings.append(tables.reading(row, rule))


def _add_ripples(
    summary: Summary, zone: str, heights: Differences, u: Differences, v: Differences
) -> None:
    harmless = AMPLITUDES["geopotential"].harmless / 2 * WHITE_NOISE_GAIN
    for level in [level for level in heights if level in u and level in v]:
        if not (leads := sorted(heights[level].keys() & u[level].keys() & v[level].keys())):
            continue
        first = heights[level][leads[0]][0]
        for lead in leads:
            fourth, _, _, step = heights[level][lead]
            if wind := np.hypot(u[level][lead][0], v[level][lead][0]):
                # A wind that blurs raises the ratio too, so the height itself must have roughened.
                has_grown = fourth > max(RIPPLED.warn * first, harmless, PACKING_GAIN * step)
                place = {"zone": zone, "level_hpa": level, "lead_hours": lead}
                row = tables.row(
                    "sharpness", "ripples", fourth / wind, variable="geopotential", **place
                )
                rule = Rule(RIPPLES, from_start=Tolerance(*RIPPLED.only(has_grown), scatter=1.0))
                summary.readings.append(tables.reading(row, rule))


SHARPNESS = Check(
    name="sharpness",
    rank=105,
    title="The sharpness of the smallest scales",
    equation="mean |fourth difference| / mean |second difference|, along rows and columns",
    citation="The slope of the spectrum at the grid scale, which blur steepens and noise flattens",
    inputs=(),
    metrics={
        "main": Metric("Sharpness: 0 for a smooth field, and 3.4 for white noise", "1"),
        "ripples": Metric("Geopotential's fourth difference over the wind's", "m/s"),
    },
    evaluate=evaluate,
    stacks=always,
    any_input=VARIABLES,
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
