"""Eight float32 values that a kernel works on at once, in one of the processor's registers.

These definitions say what each operation means, and run when compiling is switched off. Lanes add,
subtract and multiply as arrays do. `lanes_in_llvm` has the compiled forms, which check no bounds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Field

LANES = 8

Lanes = NDArray[np.float32]


def load(values: Field, at: Any) -> Lanes:
    """The values from index `at` on."""
    return values[at : at + LANES].copy()


def store(values: Field, at: Any, lanes: Lanes) -> None:
    """Writes the lanes into `values` from index `at` on."""
    values[at : at + LANES] = lanes


def repeated(value: Any) -> Lanes:
    """One value in every lane."""
    return np.full(LANES, value, np.float32)


def prefetch(values: NDArray[Any], at: Any) -> None:
    """Asks for a value to be brought into the cache. Any place may be given."""
