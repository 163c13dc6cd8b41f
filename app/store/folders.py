"""Names for what the service keeps on disk for a while.

The data folder may be a project's own, with `checkpoints/` and `scratch/` already in use. Only
entries whose names are made here are ever cleared. An id alone would not do: MLflow names a run's
checkpoints with 32 hexadecimal digits too.
"""

import re
from pathlib import Path

_OWN_NAME = re.compile(r"wxaudit-([0-9a-f]{32})(?:-\d+)?|([0-9a-f]{32})\.tus")


def work_folder(parent: Path, id: str, attempt: int | None = None) -> Path:
    """The folder of one upload, audit or inspection, or of one attempt at it."""
    return parent / (f"wxaudit-{id}" if attempt is None else f"wxaudit-{id}-{attempt}")


def maps_folder(parent: Path, id: str) -> Path:
    """The folder of one subprocess that draws maps."""
    return parent / f"wxaudit-maps-{id}"


def maps_folders(parent: Path) -> list[Path]:
    """The entries of a folder that `maps_folder` named."""
    return list(parent.glob("wxaudit-maps-" + "[0-9a-f]" * 32))


def upload_file(parent: Path, id: str) -> Path:
    """The bytes of a resumable upload that have arrived so far."""
    return parent / f"{id}.tus"


def own_entries(parent: Path) -> dict[Path, str]:
    """The entries of a folder that the service made, each with the id that it belongs to."""
    matches = ((entry, _OWN_NAME.fullmatch(entry.name)) for entry in parent.glob("*"))
    return {entry: match[1] or match[2] for entry, match in matches if match}
