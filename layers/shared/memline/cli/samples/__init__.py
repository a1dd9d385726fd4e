"""The demo's made-up data."""

import json
from contextlib import suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from memline.domain.errors import InvalidInputError

if TYPE_CHECKING:
    from memline.client.clients import Client

_AUTHORS = {"user": "Noor", "assistant": "Assistant"}


def _read(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()


def sample_conversation() -> list[dict[str, Any]]:
    return [
        {**turn, "thread_id": thread["id"], "occurred_at": thread["date"], "author": _AUTHORS[turn["role"]]}
        for thread in json.loads(_read("conversation.json"))
        for turn in thread["turns"]
    ]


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
    for thread in json.loads(_read("conversation.json")):
        turns = [{**turn, "name": _AUTHORS[turn["role"]]} for turn in thread["turns"]]
        client.threads.append("noor", thread["id"], turns, remember=True, occurred_at=thread["date"])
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
