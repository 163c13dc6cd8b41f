"""The array library, device and precision of one call, and the constants kept on that device."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import array_api_compat as compat
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import AnyArray
from ..core.errors import InputError

Constants = dict[tuple[Any, ...], tuple[NDArray[Any], AnyArray]]


def is_traced(array: AnyArray) -> bool:
    """Whether an array only stands for values, as it does while a function is being compiled."""
    if compat.is_jax_array(array):
        return isinstance(array, sys.modules["jax"].core.Tracer)
    return compat.is_torch_array(array) and sys.modules["torch"].compiler.is_compiling()


def is_on_host(array: AnyArray) -> bool:
    """Whether an array's values can be read without waiting for an accelerator."""
    if compat.is_jax_array(array):
        return bool(sys.modules["jax"].default_backend() == "cpu")
    return not compat.is_torch_array(array) or array.device.type == "cpu"


def without_gradient(array: AnyArray) -> AnyArray:
    """The same values, cut off from automatic differentiation."""
    if compat.is_jax_array(array):
        return sys.modules["jax"].lax.stop_gradient(array)
    return array.detach() if compat.is_torch_array(array) else array


class Library:
    """Computes in the library and on the device of some arrays, in at least single precision.

    `xp` is that library's array API. NumPy arrays may be mixed with another library's.
    """

    def __init__(self, arrays: Mapping[str, AnyArray], constants: Constants) -> None:
        foreign = {name: a for name, a in arrays.items() if not isinstance(a, np.ndarray)}
        first_name, first = next(iter((foreign or arrays).items()))
        self.xp: Any = compat.array_namespace(first)
        self._is_torch = compat.is_torch_array(first)
        # JAX moves an array that names no device to wherever it is used.
        self._device = None if compat.is_jax_array(first) else compat.device(first)
        for name, array in foreign.items():
            if compat.array_namespace(array) is not self.xp:
                raise InputError(
                    f"{first_name} and {name} are arrays of different libraries; use one for all"
                )
            if self._is_torch and array.device != self._device:
                raise InputError(
                    f"{first_name} is on {self._device} and {name} on {array.device}; "
                    "move them to one device"
                )
        is_double = any(array.dtype == self.xp.float64 for array in (foreign or arrays).values())
        self.dtype = self.xp.float64 if is_double else self.xp.float32
        self._constants = constants

    def floats(self, array: AnyArray) -> AnyArray:
        """An array in this library and precision. A masked array gets NaN where it is masked."""
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(array.astype(np.promote_types(array.dtype, "f4")), np.nan)
        if isinstance(array, np.ndarray) and not compat.is_numpy_namespace(self.xp):
            return self.xp.asarray(array.astype(np.float64), dtype=self.dtype, device=self._device)
        return self.xp.astype(array, self.dtype, copy=False)

    def constant(self, values: NDArray[Any]) -> AnyArray:
        """An array that never changes, which is copied to the device only once."""
        key = id(values), self.xp.__name__, str(self._device), str(self.dtype)
        if key in self._constants:
            return self._constants[key][1]
        dtype = self.dtype if values.dtype.kind == "f" else None
        with self._for_any_later_call():
            array = self.xp.asarray(np.ascontiguousarray(values), dtype=dtype, device=self._device)
        if not is_traced(array):
            self._constants[key] = values, array  # holding `values` keeps its id from being reused
        return array

    @contextmanager
    def _for_any_later_call(self) -> Iterator[None]:
        """Lightning validates first, and a tensor made in its inference mode cannot train."""
        if self._is_torch and not sys.modules["torch"].compiler.is_compiling():
            with sys.modules["torch"].inference_mode(False):
                yield
        else:
            yield

    def quietly(self) -> AbstractContextManager[Any]:
        """A context in which NumPy does not warn of arithmetic on missing values."""
        return np.errstate(all="ignore") if compat.is_numpy_namespace(self.xp) else nullcontext()

    def take(self, array: AnyArray, positions: NDArray[Any], axis: int = -1) -> AnyArray:
        """The entries at some fixed positions along an axis."""
        index = self.constant(positions)
        if self._is_torch and axis == -1:  # several times as fast as `take`, on a processor
            return array.gather(-1, index.expand(*array.shape[:-1], -1))
        if compat.is_jax_namespace(self.xp):  # without a test of each position
            return self.xp.take(array, index, axis=axis, mode="clip")
        return self.xp.take(array, index, axis=axis)

    def one_row(self, array: AnyArray) -> AnyArray:
        """An array of shape (..., row, column) with its points in one row, to be gathered from."""
        return self.xp.reshape(array, (*array.shape[:-2], 1, -1))

    def is_finite(self, array: AnyArray) -> AnyArray:
        """As `isfinite`, which takes twice as many passes in PyTorch."""
        return self.xp.abs(without_gradient(array)) < np.inf

    def zero_unless(self, present: AnyArray, array: AnyArray) -> AnyArray:
        """The array with 0 where it is not present. No NaN gets through, even in a gradient."""
        return self.xp.where(present, array, 0.0)

    def gaps(self, missing: AnyArray) -> AnyArray:
        """NaN where `missing` is true and 0 elsewhere, to be added to a field."""
        return self.xp.where(missing, self.constant(_NAN)[0], 0.0)


_NAN = np.array([np.nan])
