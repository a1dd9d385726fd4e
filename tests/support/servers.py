import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from memline.local.server import Bridge, http_server, listen, url_of


@contextmanager
def serving_app(app, **limits):
    with listen("127.0.0.1", 0) as listener:
        server, url = http_server(Bridge(app, **limits)), url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def printing_server(arguments, last_line, prefix=(), **environment):
    """Run `python -m ...` until the block ends. Yield the process and what it printed up to the given words."""
    command = [*map(str, prefix), sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            printed = ""
            while last_line not in printed:
                line = process.stdout.readline()
                assert line, f"it ended early, after printing: {printed}"
                printed += line
            yield process, printed
        finally:
            process.terminate()


def url_and_key(printed):
    key = re.search(r"ml_\w+", printed)
    return re.search(r"http://127.0.0.1:\d+", printed)[0], key and key[0]


@contextmanager
def scripted_server(answer):
    """Stand in for someone else's JSON API. `answer` maps a request's path, headers and body to a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(
                self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def dripping_server(start, drop=b"", *, drops=600):
    """Answer one request with these bytes, and then with a drop every 50 ms."""

    def serve():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.recv(65536)
            connection.sendall(start)
            for _ in range(drops if drop else 0):
                time.sleep(0.05)
                connection.sendall(drop)
            connection.sendall(b"\r\n\r\n")
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(65536):
                pass

    with listen("127.0.0.1", 0) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield url_of(listener)
