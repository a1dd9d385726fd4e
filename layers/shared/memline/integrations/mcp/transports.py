"""Runs the server: on standard input and output, or for one HTTP request."""

import base64
from collections.abc import Mapping
from typing import Any

import httpx
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def answer_post(server: Server[Any], headers: Mapping[str, str], body: bytes) -> dict[str, Any]:
    """Return API Gateway's response. No session outlives the request, and no answer is a stream."""
    # The SDK's check of Host and Origin stays off. It guards servers that ask for no key, which a web page could reach.
    sessions = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
    wanted = [
        (name.encode(), value.encode(errors="replace"))
        for name, value in headers.items()
        if name in ("accept", "content-type") or name.startswith("mcp-")
    ]
    async with sessions.run():
        transport = httpx.ASGITransport(sessions.handle_request)
        response = await transport.handle_async_request(
            httpx.Request("POST", "http://mcp", headers=wanted, content=body)
        )
        content = await response.aread()
    return {
        "statusCode": response.status_code,
        "headers": {name: value for name, value in response.headers.items() if name != "content-length"},
        "body": base64.b64encode(content).decode(),
        "isBase64Encoded": True,
    }
