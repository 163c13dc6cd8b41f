"""Which snapshots follow one another, and which match across datasets."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from ..forecast.model import Moment


class Timeline:
    """A dataset's moments, grouped into runs (one start and member) and by valid time."""

    def __init__(self, moments: Sequence[Moment]) -> None:
        # One lead from each of many starts, as in a series of analyses, is a single run.
        one_lead = len({moment.lead_hours for moment in moments}) == 1
        runs: dict[tuple[datetime | None, int | None], list[Moment]] = defaultdict(list)
        self._valid_at: dict[datetime, list[Moment]] = defaultdict(list)
        for moment in moments:
            runs[None if one_lead else moment.start, moment.member].append(moment)
            self._valid_at[moment.valid].append(moment)
        self.runs = list(runs.values())
        self._run_of = {moment: run for run in self.runs for moment in run}
        self._position = {moment: at for run in self.runs for at, moment in enumerate(run)}

    def run(self, moment: Moment) -> list[Moment]:
        """The moments of the same start and member, in order of time."""
        return self._run_of[moment]

    def position(self, moment: Moment) -> int:
        """A moment's index in its `run`."""
        return self._position[moment]

    def valid_at(self, time: datetime) -> list[Moment]:
        """The moments with this valid time."""
        return self._valid_at.get(time, [])

    @property
    def shortest_step_hours(self) -> float | None:
        """The shortest step within any run; None if no run has two times."""
        steps = [after.valid - before.valid for run in self.runs for before, after in pairwise(run)]
        return min(steps).total_seconds() / 3600 if steps else None

    def counterpart(self, moment: Moment, *, same_start: bool = True) -> Moment | None:
        """This dataset's moment with the same valid time, if any.

        The same start is preferred, then the shortest lead, then the same member.
        """
        return min(
            self.valid_at(moment.valid),
            key=lambda other: (
                same_start and other.start != moment.start,
                other.lead_hours,
                other.member != moment.member,
            ),
            default=None,
        )
