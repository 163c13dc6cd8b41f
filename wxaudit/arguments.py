"""What the commands make of the arguments that they share."""

import os
from argparse import Namespace
from pathlib import Path

from wxaudit.physics.audit.request import Source
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.options import Options, load_options, parse_options
from wxaudit.physics.core.profile import Profile, load_profile
from wxaudit.physics.core.report import EXIT_STATUS, Verdict


def options_from(args: Namespace) -> Options:
    """The options file, overruled by --checks and --regimes."""
    given = load_options(args.options).model_dump(exclude_unset=True) if args.options else {}
    flags = {
        name: names
        for name in ("checks", "regimes")
        if (names := getattr(args, name, None)) is not None
    }
    return parse_options(given | flags)


def yardsticks_from(args: Namespace) -> tuple[Source | None, Source | None, Profile | None]:
    reference, truth = (Source(paths) if paths else None for paths in (args.reference, args.truth))
    return reference, truth, load_profile(args.profile) if args.profile else None


def exit_status(verdict: Verdict, args: Namespace) -> int:
    gated = verdict == getattr(args, "fail_on", "fail") == "warn"
    return EXIT_STATUS["fail" if gated else verdict]


def check_outputs(args: Namespace) -> None:
    """Refuses before the audit what could not be written after it, or would destroy an input."""
    given = vars(args)
    inputs = [*args.paths, *(given.get("reference") or ()), *(given.get("truth") or ())]
    inputs += [args.options, given.get("profile")]
    if folder := given.get("figures"):
        home = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
        if not (home.is_dir() and os.access(home, os.W_OK)):
            raise InputError(f"--figures {folder} cannot be written; name a writable folder")
    taken = {os.path.realpath(path) for path in inputs if path}
    for flag in ("out", "csv", "html", "fields"):
        path: Path | None = given.get(flag)
        if path is None:
            continue
        if os.path.realpath(path) in taken:
            raise InputError(f"--{flag} {path} is an input or another output; choose another name")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"--{flag} {path} cannot be written; name a file in a writable folder")
        taken.add(os.path.realpath(path))
