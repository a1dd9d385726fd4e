"""The items of a JSON file: an array's, those of the arrays in an object, or one on each line."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from memline.client.transfer.readers.json_stream import JsonStream, json_lines
from memline.client.transfer.readers.rows import names_content, plain
from memline.client.transfer.readers.source import ImportSource
from memline.domain.errors import InvalidInputError

WRAPPERS = ("results", "memories", "messages")


class JsonItem(NamedTuple):
    number: int
    value: Any
    under: str | None = None
    """The key of the array that it is in."""


def json_items(source: ImportSource) -> Iterator[JsonItem]:
    with source.open() as file:
        wrapped, by_line = _shape(source, JsonStream(file))
        file.seek(0)
        if by_line:
            yield from (JsonItem(*found) for found in json_lines(file))
            return
        stream = JsonStream(file)
        while opening := stream.peek():
            if opening == "[":
                yield from (JsonItem(*found) for found in stream.items())
            elif opening == "{" and wrapped:
                yield from _unwrapped(stream)
            else:
                yield JsonItem(stream.line, stream.value())


def _unwrapped(stream: JsonStream) -> Iterator[JsonItem]:
    for key in stream.keys():  # noqa: SIM118 - not a dict
        if stream.peek() == "[":
            yield from (JsonItem(*found, key) for found in stream.items())
        else:
            stream.value()


def _shape(source: ImportSource, stream: JsonStream) -> tuple[bool, bool]:
    """Return whether the first object only wraps arrays, and whether the file has a record on each line."""
    if stream.peek() != "{":
        return False, False
    first, arrays, is_record = stream.line, False, False
    with suppress(InvalidInputError):  # The reader will meet it again, and report it.
        for key in stream.keys():  # noqa: SIM118 - not a dict
            if stream.peek() == "[" and key in WRAPPERS and not is_record:
                return True, False
            if stream.peek() == "[":
                arrays |= sum(isinstance(item, dict) for _, item in stream.items()) > 0
            else:
                stream.value()
                is_record |= names_content(key, source.columns) or plain(key) in ("kind", "role")
    wrapped = arrays and not is_record
    return wrapped, not wrapped and stream.line == first
