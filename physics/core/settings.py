"""The few of an audit's options that regimes and checks may read."""

from collections.abc import Sequence
from typing import Any, Protocol

from .custom_regimes import CustomRegime


class Settings(Protocol):
    @property
    def min_latitude(self) -> float: ...

    @property
    def climatology(self) -> Sequence[str]: ...

    @property
    def custom_regimes(self) -> Sequence[CustomRegime]: ...

    def wants(self, regime: str) -> bool: ...

    def thresholds_of(self, regime: str) -> Any: ...
