"""Tells the user of the command line why an audit is slow, when it has to compile its kernels."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

NOTICE = "wxaudit: compiling its numerical code for this machine; later audits will start at once"
# It names a file. The process that removes the file gives the notice, so workers give only one.
TOKEN = "WXAUDIT_COMPILE_TOKEN"

_with_notice: list[Callable[[], None]] = []


@contextmanager
def notice_of_compiling(also: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Writes `NOTICE` to standard error when this process, or a worker of it, first compiles.

    If it is this process, `also` is called then.
    """
    _with_notice.append(also)
    descriptor, os.environ[TOKEN] = tempfile.mkstemp(prefix="wxaudit-")
    os.close(descriptor)
    try:
        yield
    finally:
        _with_notice.remove(also)
        with suppress(OSError):
            os.remove(os.environ.pop(TOKEN))


@cache
def listen_for_compiling() -> None:
    """Call this before a kernel is compiled or loaded. Loading one gives no notice."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            with suppress(KeyError, OSError):
                os.remove(os.environ[TOKEN])
                print(NOTICE, file=sys.stderr, flush=True)
                for call in _with_notice:
                    call()

        def on_end(self, _: Any) -> None:
            """The end needs no notice."""

    event.register("numba:compile", Listener())
