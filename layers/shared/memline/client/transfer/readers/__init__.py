"""The formats that can be imported, and how to tell which a file has."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from memline.client.transfer.readers import others
from memline.client.transfer.readers.exports import read_export
from memline.client.transfer.readers.json_items import json_items
from memline.client.transfer.readers.json_stream import JsonStream
from memline.client.transfer.readers.source import ImportFormat, ImportSource, Line, unreadable
from memline.client.transfer.readers.tables import read_table
from memline.domain.errors import InvalidInputError
from memline.wire.records import EXPORT

READERS: dict[ImportFormat, Callable[[ImportSource], Iterator[Line]]] = {
    "memline": read_export,
    "json": others.read_json,
    "csv": read_table,
    "messages": others.read_messages,
    "agentmemory": others.read_agentmemory,
    "mem0": others.read_mem0,
}

_SAMPLED = 100
_MESSAGE_KEYS = {"role", "content", "name", "refusal", "annotations", "audio", "function_call", "tool_calls"}
_ONLY_IN_MESSAGES = ("tool_calls", "tool_call_id", "call_id")


def find_format(source: ImportSource) -> ImportFormat:
    with source.open() as file:
        opening = JsonStream(file).peek()
    if not opening:
        raise unreadable("the file is empty")
    suffix = source.path.suffix.lower()
    if suffix in (".csv", ".tsv") or (opening not in "[{" and suffix not in (".json", ".jsonl", ".ndjson")):
        return "csv"
    items = []
    with suppress(InvalidInputError):  # The reader will meet it again, and report it.
        for item in islice(json_items(source), _SAMPLED):
            if isinstance(item.value, dict) and item.value.get("kind") == EXPORT:
                return "memline"
            items += [item] if isinstance(item.value, dict) else []
    rows = [item.value for item in items]
    if not rows:
        return "json"
    if "memory" in rows[0] and (items[0].under == "results" or rows[0].keys() & {"hash", "user_id", "run_id"}):
        return "mem0"
    if items[0].under is not None and rows[0].keys() >= {"document", "metadata"}:
        return "agentmemory"
    return "messages" if items[0].under == "messages" or _are_messages(rows) else "json"


def _are_messages(rows: list[dict[str, Any]]) -> bool:
    """Whether the rows look like chat messages. A memory can have a role too, but then it has more, such as an id."""
    with_role = [row for row in rows if "role" in row]
    plainly = any(isinstance(row.get("content"), list) or any(map(row.get, _ONLY_IN_MESSAGES)) for row in with_role)
    return plainly or 2 * sum(row.keys() <= _MESSAGE_KEYS for row in with_role) > len(rows)
