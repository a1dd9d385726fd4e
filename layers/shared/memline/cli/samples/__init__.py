"""The demo's made-up data."""

import json
from contextlib import suppress
from importlib.resources import files
from itertools import groupby
from typing import TYPE_CHECKING, Any

from memline.domain.errors import InvalidInputError

if TYPE_CHECKING:
    from memline.client.clients import Client

_AUTHORS = {"user": "Noor", "assistant": "Assistant"}


def _read(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()


def add_conversations(client: "Client", space: str) -> int:
    """Append Noor's conversations as remembered threads, and return the number of turns."""
    threads = json.loads(_read("conversation.json"))
    for thread in threads:
        for metadata, turns in groupby(thread["turns"], lambda turn: turn.get("metadata")):
            messages = [{"role": t["role"], "name": _AUTHORS[t["role"]], "content": t["content"]} for t in turns]
            client.threads.append(
                space, thread["id"], messages, remember=True, metadata=metadata, occurred_at=thread["date"]
            )
    return sum(len(thread["turns"]) for thread in threads)


def add_samples(client: "Client") -> None:
    """Fill a few spaces with something for every page of the console."""
    spaces = json.loads(_read("spaces.json"))
    for name, space in spaces.items():
        for filename in space.get("documents", ()):
            client.documents.put(name, filename, _read(filename), filename=filename)
        for block, settings in space.get("blocks", {}).items():
            client.blocks.put(name, block, **settings)
        for agent, settings in space.get("agents", {}).items():
            client.agents.create(name, agent, **settings)
        for thread, contents in space.get("threads", {}).items():
            _add_thread(client, name, thread, contents)
    add_conversations(client, "noor")
    for name, space in spaces.items():
        for memory in space.get("memories", ()):
            client.add(name, memory)
    # A format that Memline refuses, so that there is failed work to look at.
    with suppress(InvalidInputError):
        client.documents.put("handbook", "old-rota.rtf", rb"{\rtf1 Rota}", filename="old-rota.rtf")


def _add_thread(client: "Client", space: str, thread: str, contents: dict[str, Any]) -> None:
    for message in contents["messages"]:
        spoken = message["role"] != "tool"
        client.threads.append(space, thread, message, remember=spoken, occurred_at=contents["date"])
    if "state" in contents:
        client.threads.put_state(space, thread, contents["state"])
