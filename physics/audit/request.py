"""What an audit is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.profile import Profile
from .checkpoints import Checkpoints

if TYPE_CHECKING:
    from ..verdict.norms import Norms

Progress = Callable[[str, float], None]
"""A callback that is given the stage, and the share of the whole audit that is done."""


@dataclass(frozen=True)
class Source:
    """Where one dataset comes from."""

    paths: Sequence[Any]
    """Paths, URIs or xarray datasets that make one dataset, or a single ready Forecast."""
    names: Sequence[str] | None = None
    """What to call the files in messages."""


@dataclass(frozen=True)
class Inputs:
    """The forecast to audit, and the reference, truth and profile to compare it with."""

    forecast: Source
    reference: Source | None = None
    truth: Source | None = None
    profile: Profile | None = None
    norms: "Norms | None" = None
    """In place of the built-in ones, to measure those."""

    def paths(self) -> list[Any]:
        """What was given for the forecast, the reference and the truth."""
        sources = self.forecast, self.reference, self.truth
        return [path for source in sources if source for path in source.paths]


@dataclass(frozen=True)
class Executor:
    """Where and how an audit is computed."""

    scheduler: str = "auto"
    """`auto`, `synchronous`, `threads`, `processes`, or the address of a Dask cluster."""
    workers: int | None = None
    scratch: Path | None = None
    """Where archives are unpacked."""
    checkpoints: Checkpoints | None = None
    """With these, an audit of files goes on from where an earlier attempt stopped."""
