"""Partial results on disk, from which an interrupted audit goes on.

What is saved is a node of the tree of merges. The tree keeps its shape, so the sums are added in
the same order and the report is the same. The files are pickles: keep their folder private.
"""

import os
import pickle
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

Span = tuple[int, int]
"""The first task of a node, and the one after its last."""

MOST_FILES = 4  # under one node, before they are saved again as one


@dataclass(frozen=True)
class Part:
    result: Any
    unsaved_seconds: float = 0.0
    files: int = 0


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    seconds: float
    """A node is saved once it holds so much unsaved work."""

    def of(self, stage: str) -> "Checkpoints":
        return Checkpoints(self.folder / stage, self.seconds)

    def _files(self) -> dict[Span, Path]:
        named = ((path.stem.partition("-"), path) for path in self.folder.glob("*.part"))
        return {(int(first), int(end)): path for (first, _, end), path in named}

    def read(self) -> dict[Span, bytes]:
        self.folder.mkdir(exist_ok=True)
        saved = {}
        for span, path in self._files().items():
            with suppress(FileNotFoundError):  # a task of the last attempt may still be ending
                saved[span] = path.read_bytes()
        return saved

    def keep(self, span: Span, part: Part) -> Part:
        if part.unsaved_seconds < self.seconds and part.files < MOST_FILES:
            return part
        # A full disk, or a cluster's worker that cannot see the folder, costs only the resuming.
        with suppress(OSError):
            _write(self.folder / f"{span[0]}-{span[1]}.part", pickle.dumps(part.result))
            for inner, path in self._files().items():
                if inner != span and span[0] <= inner[0] and inner[1] <= span[1]:
                    path.unlink(missing_ok=True)
        return Part(part.result, files=1)

    def claim(self, identity: Callable[[], object]) -> None:
        """Discards what other inputs, options or code have left. `identity` may take minutes."""
        stamp = self.folder / "stamp"

        def digest() -> bytes:
            return sha256(repr(identity()).encode() + _code()).digest()

        def write_stamp() -> None:
            with suppress(Exception):  # the audit meets the same error, and reports it
                _write(stamp, digest())

        if not (stamp.exists() and stamp.read_bytes() == digest()):
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            threading.Thread(target=write_stamp, daemon=True).start()


def restored(content: bytes) -> Part:
    return Part(pickle.loads(content), files=1)


def _code() -> bytes:
    """An upgrade is a common cause of a restart, and its sums may mean something else."""
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))


def _write(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
