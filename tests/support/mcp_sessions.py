"""The MCP SDK's own client, over HTTP."""

from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def connected(url, key, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=120) as http,
        Client(streamable_http_client(url, http_client=http), **options) as session,
    ):
        yield session


async def use(session, tool, **arguments):
    result = await session.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content
