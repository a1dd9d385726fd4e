"""The `threads` commands."""

import json
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from memline.cli.options import JsonObject, read_json, space_option, with_client
from memline.cli.output import counted, note, print_json, print_table
from memline.domain.context.message_formats import read_by_shape

if TYPE_CHECKING:
    from memline.client.clients import Client


@click.group()
def threads() -> None:
    """List, read, append to, redact, save, restore and delete threads."""


@threads.command("list")
@space_option
@with_client()
def list_(client: "Client", space: str, as_json: bool) -> None:
    """List a space's threads."""
    found = client.threads.list(space)
    if as_json:
        print_json({"threads": found})
    elif found:
        print_table(
            ("thread", "messages", "updated"), [(t.name, t.last_seq, f"{t.updated_at:%Y-%m-%d %H:%M}") for t in found]
        )
    else:
        note(f"There are no threads in the space {space}.")


def _row(seq: int, message: dict[str, Any]) -> tuple[int, str, str]:
    """Show what can be read of a message, and otherwise its JSON."""
    reading = read_by_shape(message)
    if said := " ".join([reading.text, *(f"[calls {call.name}]" for call in reading.tool_calls)]).strip():
        return seq, reading.role or "", said
    return seq, "", json.dumps(message, ensure_ascii=False)


@threads.command()
@click.argument("thread")
@space_option
@click.option("--after", type=int, default=0, metavar="SEQ", help="Only messages with a higher number.")
@click.option("--last", type=int, metavar="N", help="Only the newest N.")
@with_client()
def show(client: "Client", thread: str, space: str, after: int, last: int | None, as_json: bool) -> None:
    """Print a thread's messages."""
    messages = client.threads.read(space, thread, after=after, last=last)
    if as_json:
        print_json({"messages": messages})
    elif messages:
        print_table(("seq", "role", "text"), [_row(message.seq, message.message) for message in messages])
    else:
        note(f"There are no messages in the thread {thread} of the space {space}.")


@threads.command()
@click.argument("thread")
@click.argument("text")
@space_option
@click.option("--role", default="user", show_default=True, help="Who says it.")
@click.option("--remember", is_flag=True, help="Also make it a memory.")
@click.option("--metadata", type=JsonObject(), help="A JSON object to keep with that memory.")
@with_client(creates=True)
def append(client: "Client", thread: str, text: str, space: str, role: str, as_json: bool, **options: Any) -> None:
    """Append TEXT as an OpenAI-style message, and print its number."""
    appended = client.threads.append(space, thread, {"role": role, "content": text}, **options)
    print_json(appended if as_json else appended.last_seq)


@threads.command()
@click.argument("thread")
@click.argument("seq", type=int)
@space_option
@with_client()
def redact(client: "Client", thread: str, seq: int, space: str, as_json: bool) -> None:
    """Remove the content of message number SEQ for good, and forget its memory."""
    redacted = client.threads.redact(space, thread, seq)
    if as_json:
        print_json(redacted)
    else:
        click.echo(f"Redacted message {seq} of the thread {thread}.")


@threads.command()
@click.argument("thread")
@space_option
@with_client()
def state(client: "Client", thread: str, space: str, as_json: bool) -> None:
    """Print a thread's state; with --json, its version too."""
    found = client.threads.get_state(space, thread)
    print_json(found if as_json else found.state)


@threads.command()
@click.argument("thread")
@space_option
@click.option(
    "--output", "-o", type=click.File("wb", atomic=True, lazy=True), default="-", help="A file to write it to."
)
@with_client()
def snapshot(client: "Client", thread: str, space: str, output: BinaryIO, as_json: bool) -> None:
    """Print a thread's messages and state as portable JSON."""
    text = json.dumps(client.threads.snapshot(space, thread), indent=1)
    output.write(text.encode() + b"\n")


@threads.command()
@click.argument("thread")
@click.argument("file", type=click.File("rb"))
@space_option
@with_client(creates=True)
def restore(client: "Client", thread: str, file: BinaryIO, space: str, as_json: bool) -> None:
    """Make THREAD what the snapshot in FILE holds. Whatever it held before goes."""
    restored = client.threads.restore(space, thread, read_json(file))
    if as_json:
        print_json(restored)
    else:
        click.echo(f"Restored the thread {thread}, with {counted(restored.last_seq, 'message', 'messages')}.")


@threads.command()
@click.argument("thread")
@space_option
@with_client()
def delete(client: "Client", thread: str, space: str, as_json: bool) -> None:
    """Delete a thread, with its state and its messages' memories."""
    deleted = client.threads.delete(space, thread)
    if as_json:
        print_json({"deleted": deleted})
    else:
        click.echo(f"Deleted the thread {thread}." if deleted else f"There is no thread {thread} in the space {space}.")
