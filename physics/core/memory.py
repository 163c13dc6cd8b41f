"""A least-recently-used cache whose entries last as long as their owner does."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Value = TypeVar("Value")
Choice = Callable[[Mapping[Any, Any]], Hashable | None]
"""Given the entries, least recently used first: the key to evict, or None to keep all."""


def oldest(kept: Mapping[Any, Any]) -> Hashable:
    """The least recently used key."""
    key: Hashable = next(iter(kept))
    return key


class Cache:
    """A thread-safe cache for each owner, such as a grid or a dataset. It is never pickled.

    Each owner keeps `size` values, or values of that total weight. The newest is always kept.
    """

    def __init__(self, size: float, weigh: Callable[[Any], float] | None = None) -> None:
        self._size, self._weigh, self._lock = size, weigh, Lock()
        self._kept: WeakKeyDictionary[Any, OrderedDict[Hashable, Any]] = WeakKeyDictionary()
        self._weights: WeakKeyDictionary[Any, float] = WeakKeyDictionary()

    def get_or_compute(
        self,
        owner: object,
        key: Hashable,
        compute: Callable[[], Value],
        choose_evicted: Choice = oldest,
    ) -> Value:
        """The cached value, which is computed and stored if it is absent."""
        known: Value | None = self.find(owner, key)
        return self.keep(owner, key, compute(), choose_evicted) if known is None else known

    def find(self, owner: object, key: Hashable) -> Any:
        """The cached value; None if it is absent."""
        with self._lock:
            kept = self._kept.get(owner)
            if kept is None or key not in kept:
                return None
            kept.move_to_end(key)
            return kept[key]

    def keep(
        self, owner: object, key: Hashable, value: Value, choose_evicted: Choice = oldest
    ) -> Value:
        """Stores a value and returns it, evicting others to make room."""
        with self._lock:
            self._remove(owner, key)
            kept, weight = self._kept.setdefault(owner, OrderedDict()), self._weight(value)
            while kept and self.load(owner) + weight > self._size:
                if (evicted := choose_evicted(kept)) is None:
                    break
                self._remove(owner, evicted)
            kept[key] = value
            self._weights[owner] = self.load(owner) + weight
        return value

    def take(self, owner: object, key: Hashable) -> Any:
        """Removes a value and returns it; None if it is absent."""
        with self._lock:
            return self._remove(owner, key)

    def forget(self, owner: object) -> None:
        """Removes all of an owner's values."""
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
