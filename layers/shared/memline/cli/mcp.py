"""The `mcp` command."""

from pathlib import Path

import click

from memline.cli.options import location_of, space_option, with_location


@click.command()
@with_location
@space_option
@click.option("--read-only", is_flag=True, help="Offer only recall and list.")
def mcp(
    data: Path | None, url: str | None, tenant: str | None, embedder: str | None, space: str, read_only: bool
) -> None:
    """Serve one space to an MCP client, over standard input and output."""
    import asyncio

    from memline.local.connect import connect_async

    try:
        from memline.integrations.mcp import create_server
    except ModuleNotFoundError as error:
        raise click.ClickException(str(error)) from None
    from memline.integrations.mcp.transports import serve_stdio

    async def serve() -> None:
        location = location_of(data, url, creates=not read_only)
        async with connect_async(location, tenant=tenant, embedder=embedder) as client:
            await serve_stdio(create_server(client, space, read_only=read_only))

    asyncio.run(serve())
