"""`wxaudit scheduler`: one scheduler alone."""

from argparse import Namespace

from wxaudit.app.service import start
from wxaudit.workers import embedded, roles


def main(args: Namespace) -> int:
    """Runs a scheduler until it is stopped."""
    embedded.stop_with_parent()
    return roles.run_scheduler(start("scheduler", data_dir=args.data_dir))
