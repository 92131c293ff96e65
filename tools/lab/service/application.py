"""The middle tier: a small shop with one process, and one database connection, per request.

application.py PORT DATABASE_SOCKET_DIRECTORY ERROR_LOG
"""
import json
import mmap
import os
import random
import socket
import sys
import time
import traceback
from typing import Any

import psycopg2

WORKERS = 32
ACCOUNTS = 100_000
SESSION_PAGES = 8192
PAGES_PER_REQUEST = 48
UPSTREAM_SECONDS = 0.04


class Shop:
    def __init__(self, database: str, error_log: str, sessions: mmap.mmap) -> None:
        connection = psycopg2.connect(host=database, user="nobody", dbname="postgres")
        connection.autocommit = True
        self._cursor = connection.cursor()
        self._errors = os.open(error_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._sessions = sessions

    def _rows(self, query: str, span: int) -> Any:
        first = random.randrange(ACCOUNTS - span)
        self._cursor.execute(query + " aid BETWEEN %s AND %s", (first, first + span))
        return self._cursor.fetchall() if self._cursor.description else []

    def browse(self) -> Any:
        return self._rows("SELECT aid, abalance, filler FROM pgbench_accounts WHERE", 20)

    def search(self) -> Any:
        return self._rows("SELECT max(md5(aid::text)) FROM pgbench_accounts WHERE", 2500)

    def buy(self) -> Any:
        return self._rows("UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE", 0)

    def upstream(self) -> Any:
        """Stands for a call to another host, which costs this one nothing."""
        time.sleep(UPSTREAM_SECONDS)
        return self.browse()

    def broken(self) -> Any:
        return self._rows("SELECT price FROM pgbench_accounts WHERE", 0)

    def answer(self, page: str) -> bytes:
        for _ in range(PAGES_PER_REQUEST):
            self._sessions[random.randrange(SESSION_PAGES) * mmap.PAGESIZE] ^= 1
        pages = {"search": self.search, "buy": self.buy, "upstream": self.upstream,
                 "broken": self.broken}
        try:
            status, body = "200 OK", json.dumps(pages.get(page, self.browse)())
        except psycopg2.Error:
            status, body = "500 Internal Server Error", "sorry"
            os.write(self._errors, 40 * traceback.format_exc().encode())
            os.fdatasync(self._errors)
        return f"HTTP/1.0 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def serve(listener: socket.socket, shop: Shop) -> None:
    while True:
        client, _ = listener.accept()
        with client:
            words = client.recv(4096).split()
            if len(words) > 1:
                client.sendall(shop.answer(words[1].decode().strip("/")))


def main(port: str, database: str, error_log: str) -> None:
    sessions = mmap.mmap(-1, SESSION_PAGES * mmap.PAGESIZE)
    sessions.write(os.urandom(len(sessions)))
    listener = socket.create_server(("", int(port)), backlog=1024)
    for _ in range(WORKERS):
        if not os.fork():
            serve(listener, Shop(database, error_log, sessions))
    os.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
