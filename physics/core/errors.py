"""The errors that wxaudit raises for an input, a server, or one check or regime."""


class InputError(ValueError):
    """A file or option was refused. The message names the file, the cause and the cure."""

    role: str | None = None
    """`forecast`, `reference` or `truth`, where it is known which was refused."""


class Unavailable(Exception):
    """A check or regime cannot run. The message says why, and what would let it."""


class Unreachable(Exception):
    """A server kept failing. The input may be sound, so a later attempt is worth making."""
