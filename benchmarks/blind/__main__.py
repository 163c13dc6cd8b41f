"""Plants every family of a set in every file of the set that has what it needs, and counts all.

A case is named FAMILY/FILE/YARDSTICK. It is found if there is any finding, and named if a finding
of a fitting kind names a variable that was spoilt.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.blind import extremes
from benchmarks.blind.families import FAMILIES, KINDS, Family
from benchmarks.blind.files import FILES, imperfect, sound
from benchmarks.detection.auditing import audit
from benchmarks.tables import print_table
from wxaudit.physics.core.report import Report

REFERENCES = {"alone": lambda name: None, "imperfect": imperfect, "original": sound}
TARGET = 0.85


class Outcome(NamedTuple):
    found: bool
    variable: bool
    named: bool
    only: bool
    """Whether no finding blames sound variables alone."""


def scored(family: Family, report: Report) -> Outcome:
    spoilt = set(family.variables)
    right = [finding for finding in report.findings if spoilt.intersection(finding.variables)]
    named = any(finding.kind in KINDS[family.group] for finding in right)
    only = all(finding in right or not finding.variables for finding in report.findings)
    return Outcome(bool(report.findings), bool(right), named, bool(right) and only)


def told(report: Report, verbose: bool) -> str:
    brief = " ".join(f"{f.kind}({','.join(f.variables)})" for f in report.findings)
    return f"{report.verdict} {brief}" + "".join(
        f"\n      {f.message}" for f in report.findings if verbose
    )


def run(family: Family, name: str, yardstick: str, size: float, verbose: bool) -> Outcome:
    report = audit(family.plant(sound(name), size), REFERENCES[yardstick](name))
    outcome = scored(family, report)
    mark = "ok  " if outcome.named and outcome.only else "part" if outcome.variable else "MISS"
    print(
        f"{mark} {family.name}/{name}/{yardstick} {size:g}: {told(report, verbose)}",
        file=sys.stderr,
    )
    return outcome


def smallest(family: Family, names: list[str], verbose: bool) -> Iterator[str]:
    """With no reference, in each file where the counted size is named."""
    for name in names:
        mildest = family.sizes[0]
        for size in family.sizes[1:]:
            if not run(family, name, "alone", size, verbose).named:
                break
            mildest = size
        yield f"{name}: {mildest:g}{'*' * (mildest == family.sizes[-1])}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.blind", description=__doc__)
    parser.add_argument("set", choices=FILES)
    parser.add_argument("--only", nargs="+", default=(), metavar="REGEX", help="names to match")
    parser.add_argument("--smallest", action="store_true", help="seek the mildest size named")
    parser.add_argument("--verbose", "-v", action="store_true", help="print every finding")
    args = parser.parse_args()

    def chosen(*parts: str) -> bool:
        return all(re.search(pattern, "/".join(parts)) for pattern in args.only)

    outcomes, alarms, mildest = defaultdict(dict), defaultdict(list), []
    for yardstick, reference in REFERENCES.items():
        for name in (name for name in FILES[args.set] if chosen("sound", name, yardstick)):
            report = audit(sound(name), reference(name))
            print(f"     sound/{name}/{yardstick}: {told(report, True)}", file=sys.stderr)
            alarms[yardstick].append(report.verdict)
        for family in FAMILIES[args.set] + extremes.FAMILIES[args.set]:
            names = [
                n
                for n in FILES[args.set]
                if chosen(family.name, n, yardstick) and family.fits(sound(n))
            ]
            found = {n: run(family, n, yardstick, family.sizes[0], args.verbose) for n in names}
            outcomes[yardstick] |= {(family.name, name): each for name, each in found.items()}
            if args.smallest and yardstick == "alone" and family.sizes[1:] and names:
                sizes = smallest(family, [n for n in names if found[n].named], args.verbose)
                mildest.append((family.name, family.unit[1], "; ".join(sizes) or "none"))
    print_table(("Family", "Units", "Mildest named (* the last tried)"), mildest)
    print_table(
        (
            "Reference",
            "Faults",
            "Found",
            "Right variable",
            "And kind",
            "None wrongly",
            "Sound: pass, warn, fail",
        ),
        [
            (
                yardstick,
                len(cases := outcomes[yardstick].values()),
                *(sum(case[column] for case in cases) for column in range(len(Outcome._fields))),
                ", ".join(str(alarms[yardstick].count(v)) for v in ("pass", "warn", "fail")),
            )
            for yardstick in REFERENCES
        ],
    )
    alone = [case.variable for case in outcomes["alone"].values()]
    return int(sum(alone) < TARGET * len(alone) or any("fail" in v for v in alarms.values()))


if __name__ == "__main__":
    sys.exit(main())
