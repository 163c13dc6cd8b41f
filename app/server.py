"""Runs the API under uvicorn."""

import gc
import signal
import socket
import sys

import uvicorn

from wxaudit.physics.core.errors import InputError

from . import access
from .api import create_app
from .service import Service
from .store import spool, teams

SHUTDOWN_SECONDS = 3


def listen(service: Service) -> socket.socket:
    """Opens the listening socket. With no API key, only a loopback address is allowed."""
    host, port = service.settings.host, service.settings.port
    with service.database.read() as session:
        if not access.is_loopback(host) and not teams.has_keys(session):
            raise InputError(f"Will not listen on {host} with no API key. {access.CREATE_A_KEY}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port."
        ) from None


def serve(service: Service, listener: socket.socket) -> None:
    """Serves until SIGINT or SIGTERM, and gives requests under way a moment to finish."""
    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    spool.keep_sweeping(service)
    # A full collection would walk every imported module, and hold up all requests meanwhile.
    gc.freeze()
    # A database thread gives up the GIL at each call, and waits this long to get it back.
    sys.setswitchinterval(0.001)
    # Uvicorn raises the signal again when it has stopped, which would skip the caller's clean-up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"wxaudit is listening on {url}", flush=True)
    try:
        server.run([listener])
    finally:
        service.queue.close()
