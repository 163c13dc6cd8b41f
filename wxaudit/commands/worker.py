"""`wxaudit worker`: one worker alone."""

from argparse import Namespace

from wxaudit.app.service import start
from wxaudit.workers import embedded, roles


def main(args: Namespace) -> int:
    embedded.stop_with_parent()
    return roles.run_worker(start("worker", data_dir=args.data_dir))
