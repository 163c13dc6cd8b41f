"""`wxaudit worker`: one worker alone."""

from argparse import Namespace

from wxaudit.app.service import start
from wxaudit.workers import embedded, roles


def main(args: Namespace) -> int:
    """Runs a worker until it is stopped."""
    embedded.stop_with_parent()
    return roles.run_worker(start("worker", data_dir=args.data_dir))
