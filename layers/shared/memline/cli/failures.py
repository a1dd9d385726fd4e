"""The `failed` and `dead-letters` commands."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memline.cli.options import data_option, json_option, open_handle, stack_option, with_client
from memline.cli.output import counted, note, print_json, print_table
from memline.cli.progress import ProgressBar

if TYPE_CHECKING:
    from memline.client.clients import Client
    from memline.ports.dead_letters import DeadLetter, DeadLetters

_space_option = click.option("--space", "-s", help="One space.  [default: all]")


def _spaces(client: "Client", space: str | None) -> list[str]:
    return [info.name for info in client.spaces()] if space is None else [space]


@click.group()
def failed() -> None:
    """List and retry the memories and events that have failed."""


@failed.command("list")
@_space_option
@with_client()
def list_failed(client: "Client", space: str | None, as_json: bool) -> None:
    """List memories that could not be embedded or read for facts, and events that met an outage."""
    rows = []
    for name in _spaces(client, space):
        rows += [(name, "memory", failure.id, failure.reason) for failure in client.failed_memories(name)]
        rows += [(name, "facts", failure.id, failure.reason) for failure in client.facts.failed(name)]
        rows += [(name, "event", e.event_id, (e.error or {}).get("detail", "")) for e in client.failed_events(name)]
    header = ("space", "kind", "id", "reason")
    if as_json:
        print_json({"failed": [dict(zip(header, row, strict=True)) for row in rows]})
    elif rows:
        print_table(header, rows)
    else:
        note("Nothing has failed.")


@failed.command("retry")
@_space_option
@with_client()
def retry_failed(client: "Client", space: str | None, as_json: bool) -> None:
    """Try them all again. An event keeps its time, so it cannot undo what happened since."""
    names, memories, events = _spaces(client, space), 0, 0
    with ProgressBar("spaces") as progress:
        for done, name in enumerate(names, 1):
            memories += client.retry_memories(name) + client.facts.retry(name)
            for event in client.failed_events(name):
                client.retry_event(event.event_id)
                events += 1
            progress(done, len(names))
    if as_json:
        print_json({"memories": memories, "events": events})
    else:
        click.echo(f"Retrying {counted(memories, 'memory', 'memories')} and {counted(events, 'event', 'events')}.")


@click.group("dead-letters")
def dead_letters() -> None:
    """Messages that were refused, or could not be handled at all."""


@dead_letters.command("list")
@data_option
@stack_option
@json_option
def list_letters(data: Path | None, stack: str | None, as_json: bool) -> None:
    """List them. With --json, each comes with its body."""
    from memline.service.dispatch.dead_letters import describe

    with open_handle(data, stack) as handle, handle.dead_letters.reading() as letters:
        found = list(map(describe, letters))
        hidden = max(handle.dead_letters.count() - len(found), 0)
    if as_json:
        print_json({"dead_letters": found, "not_shown": hidden})
    elif found or hidden:
        rows = [(d.id, f"{d.arrived_at:%Y-%m-%d %H:%M}", d.tenant or "", d.space or "", d.reason) for d in found]
        print_table(("id", "arrived", "tenant", "space", "reason"), rows)
        if hidden:
            note(f"About {hidden:,} more wait behind these.")
    else:
        note("There are no dead letters.")


def _take(letters: "DeadLetters", handled: Callable[["DeadLetter"], bool]) -> Counter[bool]:
    from memline.service.dispatch.dead_letters import take_each

    outcomes, total = Counter[bool](), letters.count()
    with ProgressBar("messages") as progress:
        for outcome in take_each(letters, handled):
            outcomes[outcome] += 1
            progress(outcomes.total(), total)
    return outcomes


@dead_letters.command("retry")
@data_option
@stack_option
@json_option
def retry_letters(data: Path | None, stack: str | None, as_json: bool) -> None:
    """Queue the valid ones again, each with its original time."""
    from memline.service.dispatch.dead_letters import send_again

    with open_handle(data, stack) as handle:
        outcomes = _take(handle.dead_letters, lambda letter: send_again(handle.queue, letter))
    if as_json:
        print_json({"retried": outcomes[True], "invalid": outcomes[False]})
    else:
        left = f" {outcomes[False]:,} cannot be, not being valid." if outcomes[False] else ""
        click.echo(f"Queued {counted(outcomes[True], 'message', 'messages')} again.{left}")


@dead_letters.command()
@data_option
@stack_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def discard(data: Path | None, stack: str | None, yes: bool, as_json: bool) -> None:
    """Delete them all, for good."""
    with open_handle(data, stack) as handle:
        if not yes:
            click.confirm("Delete every dead letter, for good?", abort=True, err=True)
        discarded = _take(handle.dead_letters, lambda _: True)[True]
    if as_json:
        print_json({"discarded": discarded})
    else:
        click.echo(f"Discarded {counted(discarded, 'message', 'messages')}.")
