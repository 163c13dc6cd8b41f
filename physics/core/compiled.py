"""How kernels are compiled, and where they and the grid operators are cached."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from threading import RLock
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import xxhash
from platformdirs import user_cache_dir

from .compile_notice import listen_for_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

SETTINGS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# Without `_nrt`, handing an array to a part counts no references, which would take a lock each.
PART_SETTINGS = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}

_preparing = RLock()


def cache_folder() -> Path:
    """The folder for compiled kernels and grid operators: `WXAUDIT_CACHE_DIR`, or the user's."""
    return Path(os.environ.get("WXAUDIT_CACHE_DIR") or user_cache_dir("wxaudit"))


@cache
def code_version(pattern: str = "**/*.py") -> str:
    """A digest of the science's source files, so that nothing cached by other code is loaded."""
    sources = sorted(Path(__file__).parents[1].glob(pattern))
    return xxhash.xxh3_64_hexdigest(b"".join(source.read_bytes() for source in sources))


def _names(code: CodeType) -> Iterator[str]:
    """The global names and attributes that a function uses, in its comprehensions too."""
    yield from code.co_names
    for constant in code.co_consts:
        yield from _names(constant) if isinstance(constant, CodeType) else ()


def _kernel_version(function: Callable[..., Any]) -> str:
    """A digest of all that Numba compiles into a kernel: its code, its constants and its parts."""
    digest = xxhash.xxh3_64(code_version("core/lanes*.py").encode())
    for source in (__file__, function.__code__.co_filename):
        digest.update(Path(source).read_bytes())
    names = list(_names(function.__code__))
    used = [function.__globals__.get(name) for name in names]
    modules = [value for value in used if isinstance(value, ModuleType)]
    used += [vars(module).get(name) for module in modules for name in names]
    for value in used:
        if isinstance(part := getattr(value, "py_func", None), FunctionType):
            digest.update(part.__qualname__.encode())  # which ends in the part's own digest
        elif not (callable(value) or isinstance(value, ModuleType)):
            digest.update(pickle.dumps(value))
    return digest.hexdigest()


class _Kernel:
    """Numba is imported at the first call, so listing the checks does not load a compiler."""

    def __init__(self, function: Callable[..., Any], *, is_part: bool = False) -> None:
        update_wrapper(self, function)
        self._function, self._is_part = function, is_part
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self._prepare())(*arguments)

    def _prepare(self) -> Callable[..., Any]:
        import numba

        from . import lanes_in_llvm  # noqa: F401

        with _preparing:
            if self._compiled is None:
                if not numba.config.CACHE_DIR and not os.access(Path(__file__).parent, os.W_OK):
                    numba.config.CACHE_DIR = str(cache_folder() / "kernels")
                names = self._function.__globals__
                for name in _names(self._function.__code__):
                    if isinstance(called := names.get(name), _Kernel):
                        names[name] = called._prepare()
                # Numba names its cache after the function, and watches only that function's file.
                self._function.__qualname__ += f"_{_kernel_version(self._function)}"
                listen_for_compiling()
                settings = SETTINGS | (PART_SETTINGS if self._is_part else {})
                compiled = numba.njit(**settings)(self._function)
                if not (numba.config.DISABLE_JIT or self._is_part):
                    with suppress(RuntimeError):  # nowhere is writable: slower to start, but right
                        compiled.enable_caching()
                self._compiled = compiled
        return self._compiled


def kernel(function: Function) -> Function:
    """Compiles a function with Numba: cached, without the GIL, vectorised, and keeping NaN.

    Write `abs(x) < np.inf` in a kernel: `np.isfinite(x)` tests x - x, which may be cancelled.
    Keep to loops and `np.empty`: `np.zeros`, `np.where` or a whole-array expression each take
    longer to compile than a loop does.
    """
    return cast(Function, _Kernel(function))


def inlined(function: Function) -> Function:
    """Compiles a helper that only kernels call. It may neither make nor return an array."""
    return cast(Function, _Kernel(function, is_part=True))
