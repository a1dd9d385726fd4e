"""python -m examples.mcp_client TEXT...: remembers statements and recalls for questions, as an MCP client."""

import asyncio
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent


async def talk(client: Client) -> None:
    async with client:
        for text in sys.argv[1:]:
            if text.endswith("?"):
                result = await client.call_tool("recall", {"query": text, "k": 1})
            else:
                result = await client.call_tool("remember", {"text": text})
            print(*(part.text for part in result.content if isinstance(part, TextContent)))


async def main() -> None:
    if url := os.environ.get("MEMLINE_URL"):
        key = {"Authorization": f"Bearer {os.environ['MEMLINE_API_KEY']}"}
        async with httpx2.AsyncClient(headers=key, timeout=35) as http:
            await talk(Client(streamable_http_client(f"{url}/mcp/mcp-noor", http_client=http)))
    else:
        arguments = ["-m", "memline", "mcp", "--data", "memline-data", "--space", "mcp-noor"]
        await talk(Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))))


asyncio.run(main())
