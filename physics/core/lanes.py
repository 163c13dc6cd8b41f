"""Several float32 values that a kernel works on at once, in the processor's vector registers.

These definitions say what each operation means, and run when compiling is switched off. Arithmetic
and comparisons work as on arrays. `lanes_in_llvm` has the compiled forms, which check no bounds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Field, Mask

LANES = 8
WIDE = 32  # several registers, so that a long chain of sums does not wait for itself

Lanes = NDArray[np.float32]


def load(values: Field, at: Any) -> Lanes:
    return values[at : at + LANES].copy()


def load_wide(values: Field, at: Any) -> Lanes:
    return values[at : at + WIDE].copy()


def store(values: Field, at: Any, lanes: Lanes) -> None:
    values[at : at + lanes.size] = lanes


def repeated(value: Any) -> Lanes:
    return np.full(LANES, value, np.float32)


def repeated_wide(value: Any) -> Lanes:
    return np.full(WIDE, value, np.float32)


def lane_numbers() -> Lanes:
    return np.arange(LANES, dtype=np.float32)


def choose(holds: Mask, chosen: Lanes, other: Lanes) -> Lanes:
    return np.where(holds, chosen, other)


def root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


def total(lanes: Lanes) -> np.float32:
    return np.float32(lanes.sum())


def pick(values: NDArray[Any], at: Any) -> Any:
    """`values[at]`, for an index that was itself looked up.

    Compilers would fetch several with one gather instruction, which on many processors is up to ten
    times slower than fetching each.
    """
    return values[at]
