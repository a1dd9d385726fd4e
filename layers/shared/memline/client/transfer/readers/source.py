"""A file to import, with what the caller has said about it, and what its readers yield."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal, NamedTuple

from memline.client.transfer.readers.times import TimeReader
from memline.domain.errors import InvalidInputError
from memline.wire.records import ExportRecord

ImportFormat = Literal["memline", "json", "csv", "messages", "agentmemory", "mem0"]


@dataclass
class ImportSource:
    path: Path
    encoding: str
    space: str | None
    thread: str | None
    columns: Mapping[str, str]
    times: TimeReader
    columns_met: set[str] = field(default_factory=set)
    notes: dict[str, None] = field(default_factory=dict)

    def open(self) -> IO[str]:
        """Every line ending reads as a line feed."""
        return self.path.open(encoding=self.encoding)

    def note(self, text: str) -> None:
        self.notes[text] = None


class Line(NamedTuple):
    number: int
    space: str
    record: ExportRecord | InvalidInputError


def attempt(number: int, read: Callable[[], tuple[str, ExportRecord]]) -> Line:
    try:
        return Line(number, *read())
    except InvalidInputError as error:
        return Line(number, "", error.with_traceback(None))


def unreadable(cause: str) -> InvalidInputError:
    """Nothing after this can be read, so skipping bad records does not help."""
    return InvalidInputError(cause, code="unreadable_import")
