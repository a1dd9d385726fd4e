"""Carries a client's requests to the routes with no socket."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from queue import SimpleQueue

import httpx

from memline.api.app import App
from memline.api.streams import Sink
from memline.local import gateway
from memline.wire import sse


class InProcessTransport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    def __init__(self, app: App) -> None:
        self._app = app

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if request.headers.get("accept") != sse.CONTENT_TYPE:
            return _unstreamed(self._call(request, None))
        chunks: SimpleQueue[bytes | gateway.HttpReply] = SimpleQueue()
        headers = dict(gateway.STREAM_HEADERS)

        def sink(chunk: bytes, more: Mapping[str, str]) -> None:
            headers.update(more)
            chunks.put(chunk)

        threading.Thread(target=lambda: chunks.put(self._call(request, sink)), daemon=True).start()
        if isinstance(first := chunks.get(), gateway.HttpReply):
            return _unstreamed(first)
        return httpx.Response(200, headers=dict(headers), stream=_ChunkStream(first, chunks))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await asyncio.to_thread(self.handle_request, request)

    def _call(self, request: httpx.Request, sink: Sink | None) -> gateway.HttpReply:
        path, _, query = request.url.raw_path.decode().partition("?")
        return gateway.call(self._app, request.method, path, query, request.headers.items(), request.content, sink)


def _unstreamed(reply: gateway.HttpReply) -> httpx.Response:
    return httpx.Response(reply.status, headers=reply.headers, content=reply.body)


class _ChunkStream(httpx.SyncByteStream, httpx.AsyncByteStream):
    def __init__(self, first: bytes, rest: SimpleQueue[bytes | gateway.HttpReply]) -> None:
        self._first, self._rest = first, rest

    def __iter__(self) -> Iterator[bytes]:
        yield self._first
        while isinstance(chunk := self._rest.get(), bytes):
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._first
        while isinstance(chunk := await asyncio.to_thread(self._rest.get), bytes):
            yield chunk
