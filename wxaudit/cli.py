"""The command line. Each command is imported only when run, so that `--help` is instant."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType

from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.process import keep_freed_memory, tune_for_audits

REFUSED = 2
CRASHED = 4
SERVING = ("serve", "api", "worker", "scheduler")  # these handle signals themselves
AUDITING = ("audit", "calibrate", "compare", "repair")

EXIT_STATUSES = """\
exit status:
  0  verdict pass or warn
  1  verdict fail, or warn under --fail-on warn
  2  input or options refused
  3  verdict inconclusive
  4  anything else"""


class _PrintVersion(argparse.Action):
    """Looks the version up only when it is asked for, since that is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"wxaudit {version('wxaudit')}")
        parser.exit()


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _add_dataset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="the files of one forecast")
    parser.add_argument("--options", type=Path, metavar="FILE", help="JSON, TOML or YAML")


def _add_terms(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for flag, meaning in (
        ("--reference", "a trusted model or analysis for the same times"),
        ("--truth", "what happened, for RMSE and ensemble spread"),
    ):
        add(flag, nargs="+", action="extend", metavar="PATH", help=meaning)
    add("--profile", type=Path, metavar="PROFILE.json", help="from `wxaudit calibrate`")
    add("--checks", type=_names, metavar="a,b", help="run only these checks")
    add("--regimes", type=_names, metavar="a,b", help="look only for these regimes")


def _add_audit(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = EXIT_STATUSES, argparse.RawDescriptionHelpFormatter
    _add_dataset(parser)
    _add_terms(parser)
    add = parser.add_argument
    add("--fail-on", choices=("warn", "fail"), default="fail", help="the verdict that exits with 1")
    add("--full", action="store_true", help="also print the scorecard, storms and assumptions")
    add("--out", type=Path, metavar="REPORT.json", help="write the report")
    add("--csv", type=Path, metavar="FILE", help="write the result rows")
    add("--html", type=Path, metavar="FILE", help="write the report as a page")
    add("--fields", type=Path, metavar="FILE.nc", help="write residual fields and masks")


def _add_service(parser: argparse.ArgumentParser, *, listens: bool) -> None:
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where state is kept")
    if listens:
        parser.add_argument("--host", metavar="H", help="default 127.0.0.1")
        parser.add_argument("--port", type=int, metavar="P", help="default 8000")


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command's arguments."""
    parser = argparse.ArgumentParser(
        prog="wxaudit", description="Is this weather forecast physically possible?"
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    audit = command("audit", "audit a forecast here, with no service")
    _add_audit(audit)
    audit.add_argument("--figures", type=Path, metavar="DIR", help="write PNG, PDF and CSV")

    calibrate = command("calibrate", "learn what is normal from a trusted archive")
    _add_dataset(calibrate)
    add = calibrate.add_argument
    add("--out", type=Path, required=True, metavar="PROFILE.json", help="write the profile")
    add("--extend", type=Path, metavar="PROFILE.json", help="add the data to this profile")

    compare = command("compare", "audit two or more models, and say which to use")
    add = compare.add_argument
    add(
        "--model",
        nargs="+",
        action="append",
        required=True,
        metavar=("NAME", "PATH"),
        help="one model, with all its starts",
    )
    add("--options", type=Path, metavar="FILE", help="JSON, TOML or YAML")
    _add_terms(compare)
    add("--out", type=Path, metavar="FILE.json", help="write the comparison")
    add("--html", type=Path, metavar="FILE", help="write it as a page")

    repair = command("repair", "write a forecast with its noise and artefacts filtered out")
    _add_dataset(repair)
    _add_terms(repair)
    add = repair.add_argument
    add(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="NetCDF or Zarr; a folder for several",
    )

    for local in (audit, calibrate, compare, repair):
        local.add_argument("--workers", type=int, metavar="N", help="default: one for each core")

    inspect = command("inspect", "show what was understood and assumed, and which checks can run")
    _add_dataset(inspect)
    inspect.add_argument("--json", action="store_true", help="print JSON")

    submit = command("submit", "audit a forecast through a running service")
    _add_audit(submit)
    submit.add_argument("--server", required=True, metavar="URL")
    submit.add_argument("--api-key", metavar="KEY", help="default: WXAUDIT_API_KEY")
    submit.add_argument("--model", metavar="NAME", help="file the result in this model's history")
    submit.add_argument("--timeout", type=float, metavar="SECONDS", help="give up waiting")

    demo = command("demo", "start the service, audit a synthetic storm and print the findings")
    demo.add_argument("--keep", action="store_true", help="leave the service running")
    demo.add_argument("--html", type=Path, metavar="FILE", help="save the noisy forecast's page")

    _add_service(command("serve", "run the API, a worker and the scheduler"), listens=True)
    _add_service(command("api", "run the API alone"), listens=True)
    _add_service(command("worker", "run a worker alone"), listens=False)
    _add_service(command("scheduler", "run the scheduler alone"), listens=False)

    keys = command("keys", "manage API keys").add_subparsers(dest="action", required=True)
    create = keys.add_parser("create", help="make a key and print it, once")
    create.add_argument("--team", default="default", help="whose data the key reaches")
    create.add_argument("--name", default="", help="a label to tell keys apart")
    listing = keys.add_parser("list", help="list the keys")
    revoke = keys.add_parser("revoke", help="end a key")
    revoke.add_argument("id", help="from `wxaudit keys list`")
    for action in (create, listing, revoke):
        _add_service(action, listens=False)
    return parser


def _command(name: str) -> ModuleType:
    """Imports a command's module with the garbage collector off, since imports make no garbage."""
    gc.disable()
    try:
        return import_module(f"wxaudit.commands.{name}")
    finally:
        gc.freeze()
        gc.enable()


def _compiling(args: argparse.Namespace) -> AbstractContextManager[None]:
    from wxaudit.compiling import compiling_with_help

    return compiling_with_help(args.workers)


def _unwind_on_termination() -> None:
    """Stop as on Ctrl-C, so that temporary files are removed. `nohup` is respected."""
    for stop in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP")):
        if stop and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status. `argv` is by default the process's own."""
    args = build_parser().parse_args(argv)
    if argv is None:  # run as the command, so the process is ours
        (tune_for_audits if args.command in AUDITING else keep_freed_memory)()
        atexit.register(gc.freeze)  # spares the search for garbage on the way out
        if args.command not in SERVING:
            _unwind_on_termination()
    try:
        with _compiling(args) if argv is None and args.command in AUDITING else nullcontext():
            status: int = _command(args.command).main(args)
    except InputError as error:
        print(f"wxaudit: {error}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        print("wxaudit: interrupted", file=sys.stderr)
        return CRASHED
    except Exception as error:
        if os.environ.get("WXAUDIT_TRACEBACK"):
            import_module("traceback").print_exc()
        print(f"wxaudit: {type(error).__name__}: {error}", file=sys.stderr)
        return CRASHED
    return status
