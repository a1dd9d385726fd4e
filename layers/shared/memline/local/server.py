"""Serves the routes over HTTP, a thread for each request."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvicorn

from memline.api.app import App, problem_response
from memline.api.request import too_large
from memline.domain import limits
from memline.domain.errors import ConfigurationError, ThrottledError
from memline.local import gateway

Message = dict[str, Any]

THREADS = 64
WAITING = 192
"""Requests that may wait for a thread. More are turned away with a 429."""


class Bridge:
    """The ASGI application."""

    def __init__(self, app: App, *, threads: int = THREADS, waiting: int = WAITING) -> None:
        self._app = app
        self._pool = ThreadPoolExecutor(threads, "memline-request")
        self._room = threads + waiting

    async def __call__(
        self, scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
    ) -> None:
        body = bytearray()
        more = True
        while more:  # A body that is too large is read to its end, or its sender might never see the answer.
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            if len(body) <= limits.REQUEST_BYTES:
                body += message.get("body", b"")
            more = message.get("more_body", False)
        reply = await self._answer(scope, bytes(body))
        headers = [(name.encode(), value.encode()) for name, value in reply.headers]
        headers.append((b"content-length", str(len(reply.body)).encode()))
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        await send({"type": "http.response.body", "body": reply.body})

    async def _answer(self, scope: Message, body: bytes) -> gateway.Reply:
        if len(body) > limits.REQUEST_BYTES:
            return gateway.reply(problem_response(too_large()))
        if not self._room:
            return gateway.reply(problem_response(ThrottledError("the server is at its capacity")))
        headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in scope["headers"]]
        target = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
        self._room -= 1
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._pool, gateway.call, self._app, scope["method"], *target, headers, body
            )
        finally:
            self._room += 1


def listen(host: str, port: int) -> socket.socket:
    """Take the port before anything else starts. Port 0 picks a free one."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise ConfigurationError(f"cannot listen on {host} port {port}: {error.strerror or error}") from error
    # Accepted connections inherit this. Without it, each answer waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(bridge: Bridge) -> uvicorn.Server:
    # No access log: a query string can hold a filter, and so a caller's text.
    config = uvicorn.Config(
        bridge, interface="asgi3", lifespan="off", ws="none", log_level="warning", access_log=False, server_header=False
    )
    return uvicorn.Server(config)
