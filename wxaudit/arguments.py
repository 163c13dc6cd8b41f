"""What `audit` and `submit` make of the arguments that they share."""

import os
from argparse import Namespace
from pathlib import Path

from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import Options, load_options, parse_options


def options_from(args: Namespace) -> Options:
    """The options file, overruled by --checks and --regimes."""
    given = load_options(args.options).model_dump(exclude_unset=True) if args.options else {}
    flags = {
        name: names for name in ("checks", "regimes") if (names := getattr(args, name)) is not None
    }
    return parse_options(given | flags)


def check_outputs(args: Namespace) -> None:
    """Refuses before the audit what could not be written after it, or would destroy an input."""
    inputs = [*args.paths, *(args.reference or ()), *(args.truth or ()), args.options]
    taken = {os.path.realpath(path) for path in inputs if path}
    for flag in ("out", "csv", "html", "fields"):
        path: Path | None = getattr(args, flag)
        if path is None:
            continue
        if os.path.realpath(path) in taken:
            raise InputError(f"--{flag} {path} is an input or another output; choose another name")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"--{flag} {path} cannot be written; name a file in a writable folder")
        taken.add(os.path.realpath(path))
