"""The errors for damaged files, so that all are worded alike."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import InputError, Unreachable
from ..core.redaction import redact


class Unsupported(ValueError):
    """Raised within `parsing`, for what a format allows and this reader cannot decode."""


def damaged(file: str, cause: str) -> InputError:
    """The error for a damaged file."""
    return InputError(f"{file}: {cause}. The file is damaged; copy or write it again.")


def truncated(file: str, size: int, needed: int) -> InputError:
    """The error for a file of `size` bytes that should have `needed` or more."""
    return damaged(file, f"truncated, with {size:,} of at least {needed:,} bytes")


@contextmanager
def parsing(file: str, what: str) -> Iterator[None]:
    """Turns whatever a decoder raises on bad bytes into a refusal that names the file."""
    try:
        yield
    except (InputError, Unreachable, MemoryError, ImportError):
        raise
    except Unsupported as error:
        raise InputError(f"{file}: {error}") from error
    except Exception as error:
        cause = " ".join(redact(str(error)).split())[:200] or type(error).__name__
        raise damaged(file, f"{what} cannot be read ({cause})") from error
