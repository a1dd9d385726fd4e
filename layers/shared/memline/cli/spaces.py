"""The `stats` and `erase` commands."""

from typing import TYPE_CHECKING

import click

from memline.cli.options import with_client
from memline.cli.output import counted, note, print_json, print_table

if TYPE_CHECKING:
    from memline.client.clients import Client

_ERASE_SECONDS = 600


@click.command()
@click.option("--space", "-s", help="One space.  [default: all]")
@with_client()
def stats(client: "Client", space: str | None, as_json: bool) -> None:
    """Count memories: all of them, those not indexed yet, and those that failed."""
    names = [info.name for info in client.spaces()] if space is None else [space]
    counts = {name: client.stats(name) for name in names}
    if as_json:
        print_json(counts[space] if space else {"spaces": [{"name": n, **c.model_dump()} for n, c in counts.items()]})
    elif counts:
        columns = ["space", "memories", "pending", "failed"]
        rows = [[name, count.memories, count.pending, count.failed] for name, count in counts.items()]
        facts = [client.facts.status(name) for name in counts]
        if any(status.enabled or status.failed for status in facts):
            columns += ["facts pending", "facts failed"]
            rows = [[*row, status.pending, status.failed] for row, status in zip(rows, facts, strict=True)]
        print_table(columns, rows)
    else:
        note("There are no spaces yet.")


@click.command()
@click.option("--space", "-s", required=True, help="The space.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_client()
def erase(client: "Client", space: str, yes: bool, as_json: bool) -> None:
    """Erase everything in a space, for good, and print the receipt."""
    if not yes:
        click.confirm(f"Erase everything in the space {space}, for good?", abort=True, err=True)
    event = client.erase(space, wait=_ERASE_SECONDS)
    if as_json:
        print_json(event)
    elif (event.result or {}).get("was_empty"):
        click.echo(f"The space {space} was empty, so nothing was removed. Receipt: {event.event_id}")
    else:
        removed = counted((event.result or {})["memories"], "memory", "memories")
        click.echo(f"Erased the space {space}, with {removed}. Receipt: {event.event_id}")
