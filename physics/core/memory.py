"""What is worth keeping from one snapshot to the next, for as long as its owner lives."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Value = TypeVar("Value")


class Memory:
    """The values last used for each owner, such as a grid or a dataset. It is never pickled."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._kept: WeakKeyDictionary[Any, OrderedDict[Hashable, Any]] = WeakKeyDictionary()

    def recall(self, owner: object, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            kept = self._kept.setdefault(owner, OrderedDict())
            if key in kept:
                kept.move_to_end(key)
                known: Value = kept[key]
                return known
        value = compute()
        with self._lock:
            kept[key] = value
            if len(kept) > self._size:
                kept.popitem(last=False)
        return value
