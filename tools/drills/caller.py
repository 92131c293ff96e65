"""caller.py HOST PORT CALLERS PAUSE: web clients that connect anew for each request.

Prints a dot for each answer.
"""
import http.client
import os
import random
import sys
import threading
import time


def call(host: str, port: int, pause: float) -> None:
    while True:
        time.sleep(pause * random.uniform(0.5, 1.5))
        connection = http.client.HTTPConnection(host, port, timeout=20)
        try:
            connection.request("GET", "/", headers={"Connection": "close"})
            connection.getresponse().read()
            os.write(1, b".")
        except OSError:
            pass
        connection.close()


if __name__ == "__main__":
    for _ in range(int(sys.argv[3])):
        threading.Thread(target=call,
                         args=(sys.argv[1], int(sys.argv[2]), float(sys.argv[4]))).start()
