"""The `demo` command."""

import logging
import os
import shutil
import sys
import tempfile
import threading
import time
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memline.cli.options import embedder_option
from memline.cli.output import counted
from memline.cli.samples import add_conversations, add_samples
from memline.cli.serve import serve_until_stopped

if TYPE_CHECKING:
    from memline.client.clients import Client

_SPACE = "demo"
_SECRET_QUESTION = "What is the code for the key box?"
_QUESTIONS = {
    "A changed fact, where the later line wins": "Where do I live?",
    "A standing need, in other words": "Suggest a restaurant for Friday.",
    "A standing preference": "Book me a flight to Rome.",
    "Not about Noor": "What is the capital of Mongolia?",
    "A detail": _SECRET_QUESTION,
}
_SECRET_THREAD = "moving-in"


@click.command()
@click.option("--serve", is_flag=True, help="Open the console on sample data instead.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The console's port; by default a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the console's link.")
@embedder_option
def demo(serve: bool, port: int, no_browser: bool, embedder: str | None) -> None:
    """Add a conversation, ask about it, forget part of it and ask again, in a temporary folder."""
    if serve:
        _show_console(embedder, port, not no_browser)
    elif port or no_browser:
        raise click.UsageError("--port and --no-browser go with --serve")
    else:
        _walk_through(embedder)


def _walk_through(embedder: str | None) -> None:
    from memline.local.connect import connect

    with tempfile.TemporaryDirectory(prefix="memline-") as folder, connect(folder, embedder=embedder) as client:
        _heading("1. Remember made-up conversations between Noor and an assistant")
        started = time.perf_counter()
        turns = add_conversations(client, _SPACE)
        click.echo(f"   Stored {turns} turns in {_since(started)}. They are embedded in the background.")
        client.recall(_SPACE, "load the model")

        _heading(
            "2. Recall what a model should know before it answers: up to two lines here, found with no language model"
        )
        for kind, question in _QUESTIONS.items():
            _ask(client, kind, question)

        _heading('3. Forget everywhere what is marked private: filter={"metadata.private": true}')
        forgotten = client.forget(_SPACE, filter={"metadata.private": True}, everywhere=True).forgotten
        click.echo(f"   Forgot {counted(forgotten, 'memory', 'memories')}. That conversation now begins:")
        for entry in client.threads.read(_SPACE, _SECRET_THREAD)[:4]:
            click.echo(f"     {entry.message['name']}: {entry.message['content']}")

        _heading("4. Ask again")
        _ask(client, "The same detail", _SECRET_QUESTION)
    command = "memline" if shutil.which("memline") else os.path.relpath(sys.argv[0])
    click.echo(f"\nSee it in a browser:\n  {command} demo --serve")
    click.echo(f'\nNow with your own:\n  {command} add "I take my coffee black"\n  {command} recall "What do I drink?"')


def _show_console(embedder: str | None, port: int, browser: bool) -> None:
    from memline.api import console
    from memline.local.connect import connect
    from memline.local.server import listen, url_of
    from memline.service.access import DEFAULT_TENANT, create_key
    from memline.wiring.embedded import open_folder

    with listen("127.0.0.1", port) as listener, tempfile.TemporaryDirectory(prefix="memline-") as path:
        click.echo("Writing made-up data to a temporary folder")
        logging.disable(logging.WARNING)  # One of the samples is meant to fail.
        with connect(path, embedder=embedder) as client:
            add_samples(client)
        logging.disable(logging.NOTSET)
        folder = open_folder(Path(path), embedder)
        key = create_key(folder.ports.store, folder.ports.clock.now(), DEFAULT_TENANT)
        link = f"{url_of(listener)}{console.PATH}#key={key}"
        click.echo(
            f"This link signs you in to the console:\n\n  {link}\n\nPress Ctrl+C to stop. The data goes with it."
        )
        if browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        serve_until_stopped(folder, listener)


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _since(started: float) -> str:
    return f"{(time.perf_counter() - started) * 1000:.0f} ms"


def _ask(client: "Client", kind: str, question: str) -> None:
    started = time.perf_counter()
    hits = client.recall(_SPACE, question, k=2).hits
    click.echo(f"\n   {kind}: {click.style(question, fg='cyan')}  ({_since(started)})")
    for hit in hits:
        click.echo(f"     {hit.occurred_at:%Y-%m-%d}  {hit.author}: {hit.excerpt}")
    if not hits:
        click.echo("     (nothing)")
