"""A line between the browser and the service that a test can stall and cut."""

import math
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.support.deployment import until
from tests.support.servers import LOOPBACK


class Relay(BaseRequestHandler):
    def handle(self):
        if self.server.is_down:
            return
        with socket.create_connection(self.server.service) as onward:
            self.server.ends += [self.request, onward]
            threading.Thread(target=self.pour, args=[onward, self.request], daemon=True).start()
            self.pour(self.request, onward)

    def pour(self, source, sink):
        with suppress(OSError):
            while block := source.recv(2**16):
                if source is self.request:
                    self.server.bytes_left -= len(block)
                    until(lambda: self.server.bytes_left > 0, pause=0.02)
                sink.sendall(block)
            sink.shutdown(socket.SHUT_WR)


class Line(ThreadingTCPServer):
    """It stalls once the browser has sent `bytes_left`."""

    daemon_threads, request_queue_size = True, 64

    def __init__(self, port):
        super().__init__((LOOPBACK, 0), Relay)
        self.service, self.ends = (LOOPBACK, port), []
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}"
        self.mend()

    def cut(self):
        self.is_down = True
        for end in self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self.bytes_left = math.inf

    def mend(self, bytes_left=math.inf):
        self.is_down, self.bytes_left = False, bytes_left


@contextmanager
def line_to(port):
    with Line(port) as line:
        threading.Thread(target=line.serve_forever, args=[0.02], daemon=True).start()
        yield line
        line.shutdown()
