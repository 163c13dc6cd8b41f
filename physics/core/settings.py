"""The few of an audit's options that regimes and checks may read."""

from collections.abc import Sequence
from typing import Any, Protocol

from .custom_regimes import CustomRegime


class Settings(Protocol):
    """The part of `Options` that regimes and checks may read."""

    @property
    def min_latitude(self) -> float:
        """The latitude in degrees within which checks that divide by f are not evaluated."""

    @property
    def climatology(self) -> Sequence[str]:
        """The files of the climatology for heat waves and cold spells."""

    @property
    def custom_regimes(self) -> Sequence[CustomRegime]:
        """The user's own regimes."""

    def wants(self, regime: str) -> bool:
        """Whether a regime is to be evaluated."""

    def thresholds_of(self, regime: str) -> Any:
        """A built-in regime's thresholds, or a custom regime's definition."""
