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
    """A record that was read from a line of the file, or the reason why it could not be."""

    number: int
    space: str
    record: ExportRecord | InvalidInputError


def attempt(number: int, read: Callable[[], tuple[str, ExportRecord]]) -> Line:
    """Return the line that `read` gives, or one that holds its error."""
    try:
        return Line(number, *read())
    except InvalidInputError as error:
        return Line(number, "", error.with_traceback(None))


def unreadable(cause: str) -> InvalidInputError:
    """Return an error after which nothing more can be read, so that skipping bad records does not help."""
    return InvalidInputError(cause, code="unreadable_import")
