"""Partial results on disk, from which an interrupted audit resumes.

What is saved is a node of the tree of merges. The tree keeps its shape, so the sums are added in
the same order and the report is the same. The files are pickles: keep their folder private.
"""

import os
import pickle
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

from ..core.compiled import code_version

Span = tuple[int, int]
"""The first task of a node, and the one after its last."""

MOST_FILES = 4  # under one node, before they are saved again as one
# The folder may hold a user's files too. Only those with these names are ours to delete.
_SUMS = re.compile(r"wxaudit-\w+-(\d+)-(\d+)\.sums")
_DRAFT = re.compile(r"wxaudit-[0-9a-f]{32}\.draft")


@dataclass(frozen=True)
class PartialResult:
    """The merged result of some tasks, with its unsaved work and the files that hold the rest."""

    result: Any
    unsaved_seconds: float = 0.0
    files: int = 0


@dataclass(frozen=True)
class Checkpoints:
    """The folder in which one audit's partial results are saved, and how often."""

    folder: Path
    seconds: float
    """A node is saved once it holds so much unsaved work."""
    key: str = "unclaimed"
    """A hash of the inputs, the options and the code. Sums under another key are never read."""

    def of(self, stage: str) -> "Checkpoints":
        """The checkpoints of one stage of the audit, in a subfolder."""
        return replace(self, folder=self.folder / stage)

    def _files(self) -> dict[Span, Path]:
        named = ((_SUMS.fullmatch(path.name), path) for path in self.folder.glob(f"*-{self.key}-*"))
        return {(int(name[1]), int(name[2])): path for name, path in named if name}

    def read(self) -> dict[Span, bytes]:
        """The pickled results that were saved, by the span of tasks that each covers."""
        self.folder.mkdir(exist_ok=True)
        saved = {}
        for span, path in self._files().items():
            with suppress(FileNotFoundError):  # a task of the last attempt may still be ending
                saved[span] = path.read_bytes()
        return saved

    def keep(self, span: Span, part: PartialResult) -> PartialResult:
        """Saves a result that holds enough work, in place of the smaller ones within it."""
        if part.unsaved_seconds < self.seconds and part.files < MOST_FILES:
            return part
        # A full disk, or a cluster's worker that cannot see the folder, costs only the resuming.
        with suppress(OSError):
            name = f"wxaudit-{self.key}-{span[0]}-{span[1]}.sums"
            _write(self.folder / name, pickle.dumps(part.result))
            for inner, path in self._files().items():
                if inner != span and span[0] <= inner[0] and inner[1] <= span[1]:
                    path.unlink(missing_ok=True)
        return PartialResult(part.result, files=1)

    def claim(self, identity: object | None) -> "Checkpoints | None":
        """The checkpoints of this audit. Those of other inputs, options or code are deleted.

        `identity` must change with the inputs and options. If it is None, nothing is saved.
        """
        key = sha256(repr((identity, code_version())).encode()).hexdigest()[:32]
        for path in self.folder.glob("*/wxaudit-*"):
            is_own = _SUMS.fullmatch(path.name) or _DRAFT.fullmatch(path.name)
            if is_own and f"-{key}-" not in path.name:
                with suppress(OSError):
                    path.unlink()
        if identity is None:
            return None
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return replace(self, key=key)


def load_checkpoint(content: bytes) -> PartialResult:
    """A partial result from the content of its file."""
    return PartialResult(pickle.loads(content), files=1)


def _write(path: Path, content: bytes) -> None:
    draft = path.with_name(f"wxaudit-{uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
