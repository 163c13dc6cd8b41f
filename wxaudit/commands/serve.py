"""`wxaudit serve`: the API, with a worker and the scheduler as its children."""

from argparse import Namespace

from wxaudit.app import server
from wxaudit.app.service import start
from wxaudit.workers import embedded


def main(args: Namespace) -> int:
    """Runs the whole service until it is stopped."""
    embedded.stop_with_parent()
    service = start("api", data_dir=args.data_dir, host=args.host, port=args.port)
    with server.listen(service) as listener, embedded.children(service.settings):
        server.serve(service, listener)
    return 0
