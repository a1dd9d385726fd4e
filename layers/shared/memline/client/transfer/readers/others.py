"""JSON from elsewhere: plain memories, mem0's and agentmemory's, and lists of messages."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from memline.client.transfer.kinds.conversations import Conversation
from memline.client.transfer.readers.json_items import WRAPPERS, JsonItem, json_items
from memline.client.transfer.readers.rows import RowReader
from memline.client.transfer.readers.source import ImportSource, Line, attempt
from memline.domain.context.message_formats import read_by_shape
from memline.domain.errors import InvalidInputError
from memline.domain.text.document_names import document_name
from memline.settings import DEFAULT_SPACE
from memline.wire.fields import check_name
from memline.wire.problems import validate
from memline.wire.threads import Message

_MESSAGE: TypeAdapter[dict[str, Any]] = TypeAdapter(Message)
_OF_AN_ANSWER = ("version", "score", "similarity")


def _wanted(source: ImportSource) -> Iterator[JsonItem]:
    """Yield the items of the file's main array, leaving out others beside it, such as mem0's relations."""
    wrapper = next((item.under for item in json_items(source) if item.under in (None, *WRAPPERS)), None)
    for item in json_items(source):
        if wrapper in (None, item.under):
            yield item
        else:
            source.note(f"Only {wrapper} is read, and {item.under} is left out.")


def _memories(
    source: ImportSource, items: Iterator[JsonItem], adapt: Callable[[Any, str | None], Any]
) -> Iterator[Line]:
    rows = RowReader(source)
    for number, value, under in items:
        if isinstance(value, dict):
            if value.pop("embedding", None) or value.pop("embeddings", None):
                source.note("The file does not name the model behind its embeddings, so the texts are embedded again.")
            value = adapt(value, under)
        yield attempt(number, partial(rows.memory, value))


def _without(row: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key not in keys}


def read_json(source: ImportSource) -> Iterator[Line]:
    def adapt(row: dict[str, Any], _: str | None) -> Any:
        """Drop the fields that `memline list --json` prints but that are not the memory's own."""
        return _without(row, *_OF_AN_ANSWER) if row.keys() >= {"version", "created_at", "importance"} else row

    return _memories(source, _wanted(source), adapt)


def read_mem0(source: ImportSource) -> Iterator[Line]:
    def adapt(row: dict[str, Any], _: str | None) -> Any:
        row = {key: value for key, value in _without(row, "hash", "score").items() if value is not None}
        if "actor_id" in row:
            row["author"] = row.pop("actor_id")
        with suppress(InvalidInputError):  # One that cannot name a thread stays as metadata.
            row["thread_id"] = check_name(row.get("run_id"))
            del row["run_id"]
        return row

    return _memories(source, _wanted(source), adapt)


def read_agentmemory(source: ImportSource) -> Iterator[Line]:
    def adapt(row: dict[str, Any], category: str | None) -> Any:
        row = _without(row, "distance")
        if isinstance(metadata := row.get("metadata"), dict):
            row |= {key: metadata.pop(key) for key in ("created_at", "updated_at") if key in metadata}
        if category is not None:
            row["collection" if isinstance(metadata, dict) and "category" in metadata else "category"] = category
            if row.get("id") is not None:  # Each category counts from 0.
                row["id"] = f"{category}/{row['id']}"
        return row

    return _memories(source, json_items(source), adapt)


def read_messages(source: ImportSource) -> Iterator[Line]:
    messages, last = [], 1
    for last, value, _ in _wanted(source):
        try:
            if isinstance(value, InvalidInputError):
                raise value
            if not (message := validate(_MESSAGE, value)).keys() & {"role", "type"}:
                raise InvalidInputError("is required", field="role")
            messages.append(message)
        except InvalidInputError as error:
            yield Line(last, "", error)
    if messages:
        name = source.thread or document_name(source.path.stem)
        source.note(f"The messages go into the thread {name}, and each is also a memory.")
        if unreadable := sum(read_by_shape(message).unreadable for message in messages):
            source.note(f"{unreadable:,} of the messages have an unknown shape, and get no memory.")
        yield Line(last, source.space or DEFAULT_SPACE, Conversation(name=name, messages=messages))
