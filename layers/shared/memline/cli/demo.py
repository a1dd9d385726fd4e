"""demo."""

import json
import os
import shutil
import sys
import tempfile
import time
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import click

from memline.cli.memories import said
from memline.cli.options import embedder_option
from memline.cli.output import counted

if TYPE_CHECKING:
    from memline.client.clients import Client

_SPACE = "demo"
_QUESTIONS = (
    "Which foods are dangerous for Noor?",
    "Where does Noor like to sit on a plane?",
    "What is the code for the key box?",
)


@click.command()
@embedder_option
def demo(embedder: str | None) -> None:
    """Add a conversation, ask about it, forget part of it and ask again, in a temporary folder."""
    from memline.local.connect import connect

    turns = sample_conversation()
    with tempfile.TemporaryDirectory(prefix="memline-") as folder, connect(folder, embedder=embedder) as client:
        _heading(f"1. Add {len(turns)} turns of a made-up conversation between Noor and an assistant")
        started = time.perf_counter()
        client.add(_SPACE, turns)
        click.echo(f"   Stored in {_since(started)}. They are embedded in the background.")
        client.query(_SPACE, "load the model", mode="vector")

        _heading("2. Ask")
        for question in _QUESTIONS:
            _ask(client, question)

        _heading('3. Forget what is marked private: filter={"metadata.private": true}')
        forgotten = client.forget(_SPACE, filter={"metadata.private": True}).forgotten
        click.echo(f"   Forgot {counted(forgotten, 'memory', 'memories')}.")

        _heading("4. Ask again")
        _ask(client, _QUESTIONS[-1])
    command = "memline" if shutil.which("memline") else os.path.relpath(sys.argv[0])
    click.echo(f'\nNow with your own:\n  {command} add "I take my coffee black"\n  {command} query "What do I drink?"')


def sample_conversation() -> list[dict[str, Any]]:
    threads = json.loads(files("memline.cli").joinpath("conversation.json").read_bytes())
    return [
        {**turn, "thread_id": thread["id"], "occurred_at": thread["date"], "author": _AUTHORS[turn["role"]]}
        for thread in threads
        for turn in thread["turns"]
    ]


_AUTHORS = {"user": "Noor", "assistant": "Assistant"}


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _since(started: float) -> str:
    return f"{(time.perf_counter() - started) * 1000:.0f} ms"


def _ask(client: "Client", question: str) -> None:
    started = time.perf_counter()
    hits = client.query(_SPACE, question, k=2).hits
    click.echo(f"\n   {click.style(question, fg='cyan')}  ({_since(started)})")
    for hit in hits:
        click.echo(f"     {hit.occurred_at:%d %b}  {said(hit)}")
