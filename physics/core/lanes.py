"""Several float32 values that a kernel works on at once, in the processor's vector registers.

These definitions say what each operation means, and run when compiling is switched off. Arithmetic
and comparisons work as on arrays. `lanes_in_llvm` has the compiled forms, which check no bounds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Field, Indices, Mask

LANES = 16

Lanes = NDArray[np.float32]


def load(values: Field, at: Any, width: int) -> Lanes:
    """The `width` values from index `at` on. `width` is a constant, and a power of two."""
    return values[at : at + width].copy()


def gathered(values: Field, places: Indices, at: Any, width: int) -> Lanes:
    """The values at the `width` indices that `places` holds from `at` on."""
    return values[places[at : at + width]]


def every_third(values: Field, at: Any, width: int) -> Lanes:
    """`width` values, taken three apart from index `at` on."""
    return values[at : at + 3 * width : 3].copy()


def prefetch(values: NDArray[Any], at: Any) -> None:
    """Asks for a value to be brought into the cache. Any place may be given."""


def store(values: Field, at: Any, lanes: Lanes) -> None:
    """Writes the lanes into `values` from index `at` on."""
    values[at : at + lanes.size] = lanes


def repeated(value: Any, width: int) -> Lanes:
    """One value in each of `width` lanes."""
    return np.full(width, value, np.float32)


def lane_numbers(width: int) -> Lanes:
    """The numbers 0 to `width` - 1."""
    return np.arange(width, dtype=np.float32)


def choose(holds: Mask, chosen: Lanes, other: Lanes) -> Lanes:
    """`chosen` in the lanes where `holds` is true, and `other` in the rest."""
    return np.where(holds, chosen, other)


def root(lanes: Lanes) -> Lanes:
    """The square root of each lane."""
    return np.sqrt(lanes)


def total(lanes: Lanes) -> np.float32:
    """The sum of all lanes."""
    return np.float32(lanes.sum())


def pick(values: NDArray[Any], at: Any) -> Any:
    """`values[at]`, for an index that was itself looked up.

    Compilers would fetch several with one gather instruction, which on many processors is up to ten
    times slower than fetching each.
    """
    return values[at]
