"""The one cache: what was last used, for as long as its owner lives."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Value = TypeVar("Value")
Choice = Callable[[Mapping[Any, Any]], Hashable | None]
"""Of what is kept, least recently used first: the key to let go, or None to keep all for now."""


def oldest(kept: Mapping[Any, Any]) -> Hashable:
    key: Hashable = next(iter(kept))
    return key


class Memory:
    """Values for each owner, such as a grid, a dataset or a thread. It is never pickled.

    Each owner keeps `size` values, or values of that total weight. The newest is always kept.
    """

    def __init__(self, size: float, weigh: Callable[[Any], float] | None = None) -> None:
        self._size, self._weigh, self._lock = size, weigh, Lock()
        self._kept: WeakKeyDictionary[Any, OrderedDict[Hashable, Any]] = WeakKeyDictionary()
        self._weights: WeakKeyDictionary[Any, float] = WeakKeyDictionary()

    def recall(
        self, owner: object, key: Hashable, compute: Callable[[], Value], spare: Choice = oldest
    ) -> Value:
        known: Value | None = self.find(owner, key)
        return self.keep(owner, key, compute(), spare) if known is None else known

    def find(self, owner: object, key: Hashable) -> Any:
        """None if it is not kept."""
        with self._lock:
            kept = self._kept.get(owner)
            if kept is None or key not in kept:
                return None
            kept.move_to_end(key)
            return kept[key]

    def keep(self, owner: object, key: Hashable, value: Value, spare: Choice = oldest) -> Value:
        with self._lock:
            self._remove(owner, key)
            kept, weight = self._kept.setdefault(owner, OrderedDict()), self._weight(value)
            while kept and self.load(owner) + weight > self._size:
                if (unwanted := spare(kept)) is None:
                    break
                self._remove(owner, unwanted)
            kept[key] = value
            self._weights[owner] = self.load(owner) + weight
        return value

    def take(self, owner: object, key: Hashable) -> Any:
        """Hands a value over and forgets it. None if it is not kept."""
        with self._lock:
            return self._remove(owner, key)

    def forget(self, owner: object) -> None:
        with self._lock:
            self._kept.pop(owner, None)
            self._weights.pop(owner, None)

    def load(self, owner: object) -> float:
        """The count, or the total weight, of an owner's values."""
        return self._weights.get(owner, 0)

    def _weight(self, value: Any) -> float:
        return self._weigh(value) if self._weigh else 1

    def _remove(self, owner: object, key: Hashable) -> Any:
        if key not in self._kept.get(owner, ()):
            return None
        value = self._kept[owner].pop(key)
        self._weights[owner] -= self._weight(value)
        return value
