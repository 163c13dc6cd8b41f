"""What a reader has to tell: assumptions, damage, and what it left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from .model import Damage


@dataclass
class Notes:
    """What is collected while a dataset is opened, for the report and for refusals."""

    assumptions: list[str] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)
    unused: dict[str, None] = field(default_factory=dict)
    """Names of variables that mean nothing to an audit, in order."""
    obstacles: dict[str, str] = field(default_factory=dict)
    """For each quantity that a variable holds but that could not be read, the reason."""
    spans: list[datetime] = field(default_factory=list)
    """The first and last times of the long archives of which only some times were read."""
    applied: set[str] = field(default_factory=set)
    """Options that found their target, such as `names.u`."""

    def assume(self, text: str) -> None:
        """Records an assumption, once."""
        if text not in self.assumptions:
            self.assumptions.append(text)

    def report(self, message: str, *variables: str) -> None:
        """Records damage to some variables, once."""
        if Damage(message, variables) not in self.damage:
            self.damage.append(Damage(message, variables))


def listed(items: Iterable[object], most: int = 6) -> str:
    """The first `most` distinct items as text, with a count of the rest."""
    names = list(dict.fromkeys(map(str, items)))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
