"""facts and history."""

import time
from typing import TYPE_CHECKING

import click

from memline.cli.options import space_option, with_client
from memline.cli.output import counted, one_line, print_json, print_table
from memline.cli.progress import ProgressBar

if TYPE_CHECKING:
    from memline.client.clients import Client
    from memline.wire.facts import FactStatus

_POLL_SECONDS = 0.2


def _print_status(space: str, status: "FactStatus", as_json: bool) -> None:
    if as_json:
        return print_json(status)
    backlog = f"{counted(status.pending, 'turn', 'turns')} pending, {status.failed:,} failed"
    click.echo(f"Facts are {'on' if status.enabled else 'off'} in {space}: {backlog}.")
    if status.instructions:
        click.echo(f"Instructions: {one_line(status.instructions)}")
    if status.backfilling:
        click.echo("Earlier turns are still being queued.")
    if status.waiting_for:
        click.echo(f"Held up: {one_line(status.waiting_for)}")
    return None


@click.group()
def facts() -> None:
    """Have a chat model write facts from what users say."""


@facts.command()
@space_option
@click.option("--instructions", metavar="TEXT", help="What the model should keep.")
@with_client(creates=True, chats=True)
def enable(client: "Client", space: str, instructions: str | None, as_json: bool) -> None:
    """Switch facts on for a space's new turns."""
    _print_status(space, client.facts.enable(space, instructions=instructions), as_json)


@facts.command()
@space_option
@with_client()
def disable(client: "Client", space: str, as_json: bool) -> None:
    """Switch facts off. Those that exist stay."""
    _print_status(space, client.facts.disable(space), as_json)


@facts.command()
@space_option
@with_client()
def status(client: "Client", space: str, as_json: bool) -> None:
    """Show the settings, and how many turns are pending or have failed."""
    _print_status(space, client.facts.status(space), as_json)


@facts.command()
@space_option
@click.option("--wait/--no-wait", default=True, show_default=True, help="Stay until the model has read them.")
@with_client(chats=True)
def backfill(client: "Client", space: str, wait: bool, as_json: bool) -> None:
    """Have the model read every turn that it has not read yet."""
    current, most = client.facts.backfill(space), 0
    with ProgressBar("turns") as progress:
        while wait and (current.backfilling or current.pending):
            time.sleep(_POLL_SECONDS)
            current = client.facts.status(space)
            if current.waiting_for:
                raise click.ClickException(f"the turns stay queued, because {current.waiting_for}")
            most = max(most, current.pending)
            progress(most - current.pending, most)
    _print_status(space, current, as_json)


@click.command()
@click.argument("id")
@space_option
@with_client()
def history(client: "Client", id: str, space: str, as_json: bool) -> None:
    """Show a memory's sources and facts, what it superseded, and what superseded it."""
    found = client.history(space, id)
    if as_json:
        return print_json(found)
    linked = {
        "memory": [found.memory],
        "source": found.sources,
        "fact": found.facts,
        "supersedes": found.supersedes,
        "superseded by": found.superseded_by,
    }
    rows = [
        (link, memory.id, f"{memory.occurred_at or memory.created_at:%Y-%m-%d}", memory.content)
        for link, memories in linked.items()
        for memory in memories
    ]
    rows += [("not shown", memory_id, "", "") for memory_id in found.remaining or ()]
    return print_table(("link", "id", "date", "content"), rows)
