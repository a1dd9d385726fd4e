"""Reads JSON of any size a value at a time, and knows the line that each starts on."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memline.client.transfer.readers.source import unreadable
from memline.domain import limits
from memline.domain.errors import InvalidInputError

_BLOCK = 256 * limits.KIB
_VISIBLE = re.compile(r"[^ \t\n\ufeff\x1a]")
_REMARKS = ("```", "//", "#")
"""Start lines that are passed over: a Markdown fence, or a comment."""

_DECODER = json.JSONDecoder()


def _too_long(number: int) -> InvalidInputError:
    return unreadable(f"line {number:,}: a record is longer than {limits.IMPORT_RECORD_CHARACTERS:,} characters")


def json_lines(file: IO[str]) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value. For a line that is not JSON, the value is the error."""
    for number, line in enumerate(iter(lambda: file.readline(limits.IMPORT_RECORD_CHARACTERS), ""), 1):
        if len(line) == limits.IMPORT_RECORD_CHARACTERS:
            raise _too_long(number)
        if (visible := _VISIBLE.search(line)) and not line.startswith(_REMARKS, visible.start()):
            try:
                yield number, json.loads(line[visible.start() :].rstrip().removesuffix(","))
            except (ValueError, RecursionError) as error:
                yield number, InvalidInputError(_fault(error))


def _fault(error: Exception) -> str:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else "it is nested too deeply, or a number is too long"
    return f"not valid JSON: {cause.removesuffix(' at').removesuffix(' starting')}"


class JsonStream:
    def __init__(self, file: IO[str]) -> None:
        self._file, self._text, self._at, self.line = file, "", 0, 1

    def _more(self) -> bool:
        block = self._file.read(max(_BLOCK, len(self._text) - self._at))
        self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def peek(self) -> str:
        """Return the next character that matters, or nothing at the end."""
        while True:
            found = _VISIBLE.search(self._text, self._at)
            self._move(found.start() if found else len(self._text))
            if found and found[0] not in "`/#":
                return found[0]
            if (end := self._text.find("\n", self._at)) < 0 and self._more():
                continue
            if not self._text.startswith(_REMARKS, self._at):
                return self._text[self._at : self._at + 1]
            self._move(len(self._text) if end < 0 else end)

    def take(self, expected: str) -> str:
        if not (found := self.peek()) or found not in expected:
            wanted = " or ".join(map(repr, expected))
            ending = "" if found else ", and the file ends"
            raise unreadable(f"line {self.line:,}: not valid JSON: expected {wanted}{ending}")
        self._move(self._at + 1)
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except (ValueError, RecursionError) as error:
                line = self.line + self._text.count("\n", self._at, getattr(error, "pos", self._at))
                if len(self._text) - self._at < limits.IMPORT_RECORD_CHARACTERS and self._more():
                    continue
                raise unreadable(f"line {line:,}: {_fault(error)}") from None
            length = end - self._at
            # A number may go on in the next block.
            if len(self._text) - end > len("e+") or not self._more():
                self._move(self._at + length)
                return value

    def items(self) -> Iterator[tuple[int, Any]]:
        """Yield the line and value of each item of the array that comes next."""
        self.take("[")
        while self.peek() != "]":
            yield self.line, self.value()
            if self.peek() != "]":
                self.take(",")
        self.take("]")

    def keys(self) -> Iterator[str]:
        """Yield each key of the object that comes next. The caller reads its value."""
        self.take("{")
        while self.peek() != "}":
            key = self.value()
            self.take(":")
            yield str(key)
            if self.peek() != "}":
                self.take(",")
        self.take("}")
