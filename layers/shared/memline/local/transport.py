"""Carries a client's requests to the routes with no socket."""

import asyncio

import httpx

from memline.api.app import App
from memline.local import gateway


class InProcessTransport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    def __init__(self, app: App) -> None:
        self._app = app

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        path, _, query = request.url.raw_path.decode().partition("?")
        reply = gateway.call(self._app, request.method, path, query, request.headers.items(), request.content)
        return httpx.Response(reply.status, headers=reply.headers, content=reply.body)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await asyncio.to_thread(self.handle_request, request)
