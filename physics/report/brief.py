"""A report in short: what to distrust, what it was held against, and how much was judged."""

from collections import defaultdict

from pydantic import Field

from ..core.report import (
    Examined,
    Extreme,
    Finding,
    Part,
    ProfileSummary,
    Report,
    Severity,
    Time,
    Verdict,
)
from ..core.variables import IMPLIED_REGIMES
from ..core.words import at_levels, listed, within
from .extremes import one_for_each_regime

LARGEST_SUMMARY = 19_000  # bytes of JSON
LONGEST_NAME = 60
MOST_NAMES, MOST_EXTREMES = 40, 18
MOST_PLACES = 3  # that a sentence names for one variable, and members likewise
ADVICE: dict[Severity, str] = {"fail": "Distrust", "warn": "Take care with"}


class Coverage(Part):
    """How much there was to judge, and how much of it was judged."""

    checks_judged: int
    checks: int
    variables_held_against_another: int
    variables: int
    levels: int
    times: int
    members: int
    points: int
    first_time: Time | None
    last_time: Time | None


class Summary(Part):
    """The verdict of an audit, its findings, and what was examined, in under 20 kB."""

    verdict: Verdict
    headline: str = Field(description="What to distrust, and what the forecast was held against.")
    findings: list[Finding]
    findings_left_out: int = Field(0, description="The mildest, for which there was no room.")
    extremes: list[Extreme] = Field(
        description="Each regime's worst entry, and then the next worst."
    )
    extremes_left_out: int = 0
    held_against: list[str]
    coverage: Coverage
    examined: list[Examined]
    regimes_found: list[str]
    not_assessed: list[str] = Field(description="Checks and regimes; the report says why.")
    unjudged: list[str]
    assumptions: int = Field(description="How many the report lists.")
    waivers: int
    profile: ProfileSummary | None


def _short(name: str) -> str:
    """A name that a user chose, cut to a length that keeps the summary short."""
    if len(name) <= LONGEST_NAME:
        return name
    return name[: LONGEST_NAME - 1] + "\N{HORIZONTAL ELLIPSIS}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def held_against(report: Report) -> list[str]:
    """The yardsticks that judged the forecast, in words, the most trusted first."""
    used = {name for one in report.examined for name in one.yardsticks}
    used |= {finding.yardstick for finding in report.findings if finding.kind != "bad_data"}
    files = report.reference.files if report.reference else []
    profile = report.profile and report.profile.name
    words = {
        "reference": "the reference" + (f" {_short(files[0])}" if len(files) == 1 else ""),
        "truth": "the truth",
        "profile": f"the profile {_short(profile)}" if profile else "a profile",
        "policy": "the policy's limits",
        "baseline": "the model's earlier runs",
        "built_in": "built-in limits",
        "start": "its own start",
    }
    return [text for name, text in words.items() if name in used]


def coverage(report: Report) -> Coverage:
    """The counts of what an audit had, and of what it judged."""
    forecast = report.forecast
    judged = [{*cells.values()} - {"not_assessed"} for cells in report.scorecard.values()]
    return Coverage(
        checks_judged=sum(map(bool, judged)),
        checks=len(judged),
        variables_held_against_another=sum(bool(one.held_against) for one in report.examined),
        variables=len(forecast.variables),
        levels=len(forecast.levels_hpa),
        times=len(forecast.times),
        members=len(forecast.members),
        points=forecast.grid.points,
        first_time=min(forecast.times, default=None),
        last_time=max(forecast.times, default=None),
    )


def coverage_in_words(report: Report) -> str:
    """Sentences on what the forecast was held against, and how much of it was judged."""
    counts, yardsticks = coverage(report), held_against(report)
    sizes = {"level": counts.levels, "time": counts.times, "member": counts.members}
    extent = listed([_counted(count, noun) for noun, count in sizes.items() if count] or ["it"])
    sentences = [f"Held against {listed(yardsticks)}."] if yardsticks else []
    sentences.append(f"Judged by {counts.checks_judged} of {_counted(counts.checks, 'check')}")
    sentences[-1] += f", on {extent}."
    if report.examined:
        held, every = counts.variables_held_against_another, _counted(counts.variables, "variable")
        sentences.append(f"{held} of {every} could be compared with another.")
    return " ".join(sentences)


def _place(finding: Finding, report: Report) -> str:
    """Where and from when a finding holds, as in " at 3 hPa from +0 h"."""
    text = at_levels(finding.levels_hpa, report.forecast.levels_hpa)
    regimes = [] if "all" in finding.regimes else [*map(_short, finding.regimes[:MOST_PLACES])]
    text += within(regimes, finding.zones if len(finding.zones) == 1 else ["all"])
    if len(finding.members) > MOST_PLACES:
        text += f" in {len(finding.members)} members"
    elif members := [str(member) for member in finding.members]:
        text += f" in member{'s' * (len(members) > 1)} {listed(members)}"
    lead = finding.first_lead_hours
    return text + ("" if lead is None else f" from +{lead:g} h")


def _covers(wide: Finding, narrow: Finding) -> bool:
    """Whether one finding holds wherever and whenever another does."""
    return (
        (wide.regimes, wide.zones, wide.members) == (narrow.regimes, narrow.zones, narrow.members)
        and {*wide.levels_hpa} >= {*narrow.levels_hpa}
        and (wide.first_lead_hours or 0) <= (narrow.first_lead_hours or 0)
    )


def cautions_in_words(report: Report) -> list[str]:
    """Sentences on which variables to distrust, where, and from which lead."""
    sentences = []
    told: dict[str, list[Finding]] = defaultdict(list)
    for severity, advice in ADVICE.items():
        places: dict[str, dict[str, None]] = defaultdict(dict)
        for finding in (found for found in report.findings if found.severity == severity):
            if (finding.kind, severity, report.verdict) == ("bad_data", "warn", "inconclusive"):
                continue  # a broken reference or profile is no reason to distrust the forecast
            for name in finding.variables or ["the forecast"]:
                if not any(_covers(earlier, finding) for earlier in told[name]):
                    told[name].append(finding)
                    places[name][_place(finding, report)] = None
        alike = defaultdict(list)
        for name, own in places.items():
            more = [" elsewhere"] * (len(own) > MOST_PLACES)
            alike[", and".join([*list(own)[:MOST_PLACES], *more])].append(name)
        if alike:
            clauses = (listed(names) + where for where, names in alike.items())
            sentences.append(f"{advice} {'; '.join(clauses)}.")
    return sentences


def summary_of(report: Report) -> Summary:
    """A report's summary. If it would be too large, the mildest findings are left out."""
    found = [regime.name for regime in report.regimes if regime.status == "found"]
    skipped = dict.fromkeys(entry.check or entry.regime or "" for entry in report.not_assessed)
    datasets = filter(None, (report.forecast, report.reference, report.truth))
    profile = report.profile and report.profile.model_copy()
    if profile and profile.periods:
        starts, ends = zip(*profile.periods, strict=True)
        profile.periods = [(min(starts), max(ends))]
        profile.name = profile.name and _short(profile.name)
    leading = one_for_each_regime(report.extremes)
    extremes = [*leading, *(entry for entry in report.extremes if entry not in leading)]
    extremes = extremes[:MOST_EXTREMES]
    summary = Summary(
        verdict=report.verdict,
        headline=" ".join([*cautions_in_words(report), coverage_in_words(report)]),
        findings=report.findings,
        extremes=extremes,
        extremes_left_out=len(report.extremes) - len(extremes),
        held_against=held_against(report),
        coverage=coverage(report),
        examined=report.examined,
        regimes_found=[_short(name) for name in found if name not in IMPLIED_REGIMES][:MOST_NAMES],
        not_assessed=[_short(name) for name in skipped][:MOST_NAMES],
        unjudged=[_short(entry.check or entry.regime or "") for entry in report.unjudged],
        assumptions=sum(len(dataset.assumptions) for dataset in datasets),
        waivers=len(report.waivers),
        profile=profile,
    )
    while summary.findings and len(summary.model_dump_json().encode()) > LARGEST_SUMMARY:
        summary.findings = summary.findings[:-1]
        summary.findings_left_out += 1
    return summary
