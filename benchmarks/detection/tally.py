"""Runs the chosen cases and keeps what came of them."""

import re
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.data import Unavailable
from benchmarks.detection.auditing import Result
from benchmarks.detection.clean import CLEAN, CleanCase, clean_cases
from benchmarks.detection.planted import PlantedCase, ladders, required_cases
from benchmarks.detection.plantings import Planting
from benchmarks.detection.subjects import subject
from wxaudit.physics.core.errors import InputError


@dataclass
class Tally:
    patterns: Sequence[str] = ()
    """Regular expressions that must all be found in a case's name."""
    seeds: int = 1
    verbose: bool = False
    required: dict[PlantedCase, Result] = field(default_factory=dict)
    milder: dict[PlantedCase, Result] = field(default_factory=dict)
    clean: dict[CleanCase, Result] = field(default_factory=dict)
    left_out: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    """The subjects, by fault and reason."""
    unread: dict[str, str] = field(default_factory=dict)

    def _chosen(self, case: object) -> bool:
        return all(re.search(pattern, str(case)) for pattern in self.patterns)

    def _run(self, case: PlantedCase | CleanCase) -> Result:
        began = time.process_time()
        try:
            result = case.run()
        except Exception as error:  # a crash is one more miss, and the other cases still count
            result = Result((f"{type(error).__name__}: {error}".splitlines()[0],))
            if self.verbose:
                traceback.print_exc()
        outcome = "; ".join(result.flaws) or "ok"
        print(f"{time.process_time() - began:5.1f} s  {case}: {outcome}", file=sys.stderr)
        if self.verbose:
            for kind, message in zip(result.findings, result.messages, strict=True):
                print(f"           {kind}  {message}", file=sys.stderr)
        return result

    def plant(self, planting: Planting, *, seek_smallest: bool) -> None:
        present = []
        for name in planting.subjects:
            try:
                cases = list(filter(self._chosen, required_cases(planting, name, self.seeds)))
            except (Unavailable, InputError) as error:
                self.unread[name] = str(error)
                continue
            if cases and (reason := planting.absent(subject(name))):
                self.left_out[planting.name, reason].append(name)
            elif cases:
                present.append(name)
                self.required |= {case: self._run(case) for case in cases}
        for ladder in ladders(planting, present) if seek_smallest else ():
            stronger = [r for case, r in self.required.items() if case[:3] == ladder[0][:3]]
            for case in filter(self._chosen, ladder):
                if any(result.flaws for result in stronger):
                    break
                self.milder[case] = self._run(case)
                stronger.append(self.milder[case])

    def audit_clean(self) -> None:
        for name in CLEAN:
            try:
                cases = list(filter(self._chosen, clean_cases(name)))
            except (Unavailable, InputError) as error:
                self.unread[name] = str(error)
                continue
            self.clean |= {case: self._run(case) for case in cases}
