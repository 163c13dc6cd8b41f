"""Audits planted faults and sound forecasts, and prints what was found and what was blamed.

A case is named FAULT/SUBJECT/YARDSTICK/SIZE, or sound/SUBJECT/YARDSTICK. The exit status is 1 if
a sound forecast is blamed or too few faults are found.
"""

import argparse
import re
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from benchmarks.data import Unavailable
from benchmarks.detection.cases import (
    SOUND,
    Case,
    Result,
    planted_cases,
    sound_cases,
    sound_subjects,
)
from benchmarks.detection.catalogue import CATALOGUE, FAMILIES, GROUP_OF
from benchmarks.detection.subjects import SUBJECTS, subject
from benchmarks.tables import print_table
from wxaudit.physics.core.errors import InputError

LEAST_CAUGHT = 0.95  # of each group of the regression set
LEAST_RIGHT_VARIABLE = 0.85  # of the development or test set, with no reference

Results = dict[Case, Result]


def chosen_cases(case_set: str, patterns: list[str], seeds: int) -> Iterator[Case]:
    """The cases whose names match every pattern. Says which are left out, and why."""
    families = [family for group in CATALOGUE[case_set].values() for family in group]
    planted = [(f, name) for f in families for name in f.subjects or SUBJECTS[case_set]]
    for family, name in [*planted, *((None, name) for name in sound_subjects(case_set))]:
        try:
            every = (
                planted_cases(case_set, family, name, seeds)
                if family
                else sound_cases(case_set, name)
            )
            cases = [case for case in every if all(re.search(p, str(case)) for p in patterns)]
            if cases and family and (lacking := family.lacking(subject(case_set, name))):
                print(f"{family.name}/{name}: left out; it needs {lacking}", file=sys.stderr)
            else:
                yield from cases
        except (Unavailable, InputError) as error:
            print(f"{name}: not read: {error}", file=sys.stderr)


def _findings(result: Result) -> str:
    return " ".join(f"{f.kind}:{f.severity}({','.join(f.variables)})" for f in result.findings)


def run(case: Case, verbose: bool) -> Result:
    try:
        result = case.run()
    except Exception as error:  # a crash is one more miss, and the other cases still count
        result = Result((f"{type(error).__name__}: {error}".splitlines()[0],))
        if verbose:
            traceback.print_exc()
    print(f"{case}: {'; '.join(result.flaws) or 'ok'}  {_findings(result)}", file=sys.stderr)
    for finding in result.findings if verbose else ():
        print(f"      {finding.message}", file=sys.stderr)
    return result


def grouped(results: Results, key: Callable[[Case], object]) -> dict[object, list[Result]]:
    groups = defaultdict(list)
    for case, result in results.items():
        groups[key(case)].append(result)
    return groups


def smallest(planted: Results, verbose: bool) -> Iterator[tuple[object, ...]]:
    """Tries ever milder sizes wherever the counted ones were caught, until one is missed."""
    for (case_set, fault, name, yardstick), results in grouped(planted, lambda c: c[:4]).items():
        family = FAMILIES[fault]
        mildest, *milder = family.sizes[family.counted - 1 :]
        if milder and not any(result.flaws for result in results):
            for size in milder:
                if run(Case(case_set, fault, name, yardstick, size), verbose).flaws:
                    break
                mildest = size
            star = "*" if mildest == milder[-1] else ""
            yield fault, name, yardstick, f"{mildest:g}{star} {family.unit.name}"


def print_scores(title: str, groups: dict[object, list[Result]]) -> None:
    columns = ("Cases", "Any finding", "Right variable", "And kind", "No other blamed")
    columns += ("No other named", "In an extreme", "Caught")
    print_table(
        (title, *columns, "Most findings"),
        [
            (
                key,
                len(results),
                *map(sum, zip(*(result.score for result in results), strict=True)),
                sum(not result.flaws for result in results),
                max(len(result.findings) for result in results),
            )
            for key, results in groups.items()
        ],
    )


def finds_enough(case_set: str, planted: Results) -> bool:
    if case_set == "regression":
        groups = grouped(planted, lambda case: GROUP_OF[case.fault]).values()
        return all(sum(not r.flaws for r in group) >= LEAST_CAUGHT * len(group) for group in groups)
    alone = [result.score.only for case, result in planted.items() if case.yardstick == "alone"]
    return sum(alone) >= LEAST_RIGHT_VARIABLE * len(alone)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection", description=__doc__)
    add = parser.add_argument
    add("set", choices=CATALOGUE)
    add("--only", nargs="+", default=(), metavar="REGEX", help="cases whose name matches them all")
    add("--seeds", type=int, default=1, metavar="N", help="regression set: repeat with N seeds")
    add("--smallest", action="store_true", help="look for the mildest size that is caught")
    add("--list", action="store_true", help="print the names of the cases, and audit none")
    add("--verbose", "-v", action="store_true", help="print every finding")
    args = parser.parse_args()

    cases = list(chosen_cases(args.set, args.only, args.seeds))
    if args.list:
        print(*cases, sep="\n")
        return 0
    planted = {case: run(case, args.verbose) for case in cases if case.fault != SOUND}
    sound = {case: run(case, args.verbose) for case in cases if case.fault == SOUND}
    if args.smallest:
        header = ("Fault", "Subject", "Yardstick", "Mildest caught (* the last tried)")
        print_table(header, smallest(planted, args.verbose))
    print_table(
        ("Missed, or sound and blamed", "Verdict", "Findings", "Flaws"),
        [
            (case, result.verdict, _findings(result), "; ".join(result.flaws))
            for case, result in (planted | sound).items()
            if result.flaws or (case.fault == SOUND and result.findings)
        ],
    )
    print_scores("Fault", grouped(planted, lambda case: case.fault))
    print_scores("Group", grouped(planted, lambda case: GROUP_OF[case.fault]))
    print_scores("Yardstick", grouped(planted, lambda case: case.yardstick))
    for yardstick, results in grouped(sound, lambda case: case.yardstick).items():
        verdicts = Counter(result.verdict for result in results)
        print(f"Sound, {yardstick}:", ", ".join(f"{n} {v}" for v, n in verdicts.most_common()))
    has_false_alarms = any(result.flaws for result in sound.values())
    return int(not cases or has_false_alarms or not finds_enough(args.set, planted))


if __name__ == "__main__":
    sys.exit(main())
