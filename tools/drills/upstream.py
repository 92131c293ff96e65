"""upstream.py PORT FILE: a web application. FILE holds the status and the seconds of an answer.

Each request reads it under a shared lock.
"""
import fcntl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        with Path(sys.argv[2]).open() as mode:
            fcntl.flock(mode, fcntl.LOCK_SH)
            status, seconds = mode.read().split()
        time.sleep(float(seconds))
        self.send_response_only(int(status))
        self.send_header("Content-Length", "0")
        self.end_headers()


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self) -> None:
        """The inherited one looks up the host's name."""
        self.socket.bind(self.server_address)


if __name__ == "__main__":
    Server(("", int(sys.argv[1])), Handler).serve_forever()
