"""Limits, well above real use, that are tested before anything is allocated."""

from ..core.errors import InputError

FILES = 1_000_000  # in one dataset, or members of its archives
UNPACKED_BYTES = 500 * 2**30
EXPANSION = 2000  # unpacked over packed size, once past SMALL_BYTES
SMALL_BYTES = 2**30
ARCHIVE_DEPTH = 2
METADATA_BYTES = 64 * 2**20
CHUNK_BYTES = 2 * 2**30
POINTS = 100_000_000  # in one field; a 2.5 km global grid has 82 million
AXIS_LENGTH = 5_000_000
DECLARED_FIELDS = 10_000_000  # times x levels x members of one variable
FIELDS = 2_000_000  # to be read, summed over variables
VARIABLES = 20_000


def check(file: str, what: str, count: float, limit: int) -> None:
    """Raises InputError if a file declares more of `what` than the limit."""
    if count > limit:
        raise InputError(
            f"{file}: declares {count:,.0f} {what}, over the limit of {limit:,}. "
            "If the file is not damaged, give a smaller part of it."
        )
