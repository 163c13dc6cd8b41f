"""`wxaudit api`: the API alone."""

from argparse import Namespace

from wxaudit.app import server
from wxaudit.app.service import start


def main(args: Namespace) -> int:
    """Serves the API until it is stopped."""
    service = start("api", data_dir=args.data_dir, host=args.host, port=args.port)
    with server.listen(service) as listener:
        server.serve(service, listener)
    return 0
