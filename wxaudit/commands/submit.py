"""`wxaudit submit`: as `audit`, through a running service."""

import sys
from argparse import Namespace

from wxaudit.arguments import check_outputs, exit_status, options_from
from wxaudit.client import Client
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.profile import load_profile
from wxaudit.terminal import print_report, progress_bar

PATIENCE_SECONDS = 300
DOWNLOADS = {"out": "report", "csv": "results.csv", "html": "report.html", "fields": "fields.nc"}


def main(args: Namespace) -> int:
    """Uploads, waits, saves the outputs, and returns the verdict's exit status."""
    chosen = options_from(args)
    check_outputs(args, chosen)
    options = chosen.model_dump(mode="json", exclude_unset=True)
    if args.fields:
        options["fields"] = True
    if args.timeout is not None and not args.timeout > 0:
        raise InputError("--timeout must be more than 0 seconds")
    patience = min(args.timeout or PATIENCE_SECONDS, PATIENCE_SECONDS)
    profile = load_profile(args.profile) if args.profile else None
    with Client(args.server, args.api_key, patience=patience) as client, progress_bar() as progress:
        id = client.submit(
            args.paths,
            args.reference,
            args.truth,
            options,
            model=args.model,
            profile=client.add_profile(profile) if profile else None,
            progress=progress,
        )
        print(f"wxaudit: submitted as audit {id}", file=sys.stderr)
        client.wait(id, args.timeout, progress)
        report = client.report(id)
        for flag, name in DOWNLOADS.items():
            if path := getattr(args, flag):
                client.download(id, name, path)
    print_report(report, full=args.full)
    return exit_status(report.verdict, args)
