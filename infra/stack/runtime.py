"""A built function under Lambda's own runtime client, which can import only that function and its layers."""

import json
import os
import queue
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from infra.build.artefacts import RUNTIME_PYTHON
from infra.build.package import parts
from infra.stack.processes import OFFLINE, CannotStartError

_PATIENCE_SECONDS = 180


class BuiltFunction:
    """Called like a handler. It takes one event at a time, as an instance on Lambda does."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self.events: queue.Queue[tuple[bytes, Any] | None] = queue.Queue()
        self.answers: queue.Queue[tuple[str, bytes]] = queue.Queue()
        self.asking = threading.Event()
        self._lock = threading.Lock()

    def __call__(self, event: dict[str, Any], context: Any) -> Any:
        with self._lock:
            self.events.put((json.dumps(event).encode(), context))
            outcome, body = self.answers.get(timeout=_PATIENCE_SECONDS)
        if outcome != "response":
            raise RuntimeError(body.decode())
        return json.loads(body)


def _runtime_api(function: BuiltFunction) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            function.asking.set()
            if (work := function.events.get()) is None:
                return
            body, context = work
            self.send_response(200)
            self.send_header("Lambda-Runtime-Aws-Request-Id", context.aws_request_id)
            self.send_header("Lambda-Runtime-Invoked-Function-Arn", context.invoked_function_arn)
            deadline = int(time.time() * 1000) + context.get_remaining_time_in_millis()
            self.send_header("Lambda-Runtime-Deadline-Ms", str(deadline))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self) -> None:
            function.answers.put((self.path.split("/")[-1], self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(202)
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


@contextmanager
def built_function(build: Path, logs: Path, name: str, variables: Mapping[str, str]) -> Iterator[BuiltFunction]:
    """Start a function of `sam build`'s output. Its log also lists every module that it imports."""
    code, *layers = parts(f"{name.title()}Function", build)
    (client,) = RUNTIME_PYTHON.parents[1].glob("lib/*/site-packages")
    function = BuiltFunction(logs / f"{name}.log")
    with _runtime_api(function) as server, function.log.open("wb") as output:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        environment = {
            **OFFLINE,
            **variables,
            "AWS_ENDPOINT_URL": os.environ["AWS_ENDPOINT_URL"],
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{server.server_port}",
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "MEMLINE_MODEL_DIR": str(build / "ModelLayer/model"),
            "TMPDIR": str(logs),
            "PYTHONPATH": os.pathsep.join(map(str, [*(layer / "python" for layer in layers), client])),
        }
        command = [str(RUNTIME_PYTHON), "-S", "-B", "-Ximporttime", "-m", "awslambdaric", "handler.lambda_handler"]
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=code, env=environment, stdout=output, stderr=output)
        try:
            while not function.asking.wait(0.1):
                if process.poll() is not None or time.monotonic() > started + _PATIENCE_SECONDS:
                    raise CannotStartError(f"{name} did not start: {function.log.read_text()[-1500:]}")
            yield function
        finally:
            process.kill()
            process.wait()
            function.events.put(None)
            server.shutdown()
