"""What the commands make of the arguments that they share."""

from argparse import Namespace

from wxaudit.physics.audit.request import Source
from wxaudit.physics.core.options import Options, load_options, parse_options
from wxaudit.physics.core.profile import Profile, load_profile
from wxaudit.physics.core.report import EXIT_STATUS, Verdict
from wxaudit.physics.report import destinations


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
    """The reference, the truth and the profile that the arguments name."""
    reference, truth = (Source(paths) if paths else None for paths in (args.reference, args.truth))
    return reference, truth, load_profile(args.profile) if args.profile else None


def exit_status(verdict: Verdict, args: Namespace) -> int:
    """The exit status for a verdict. Under `--fail-on warn`, a warning is a failure."""
    gated = verdict == getattr(args, "fail_on", "fail") == "warn"
    return EXIT_STATUS["fail" if gated else verdict]


def check_outputs(args: Namespace, options: Options) -> None:
    """Refuses before the work what could not be written after it, or would destroy an input."""
    given = vars(args)
    inputs = [*args.paths, *(given.get("reference") or ()), *(given.get("truth") or ())]
    inputs += [args.options, given.get("profile"), *options.paths()]
    files = {f"--{flag}": given.get(flag) for flag in ("out", "csv", "html", "fields")}
    destinations.check_outputs(inputs, files, {"--figures": given.get("figures")})
