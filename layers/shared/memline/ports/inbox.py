"""A place where files are dropped to be ingested."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Dropped:
    """A file in the inbox."""

    key: str
    tag: str
    """Changes with the content."""
    dropped_by: int
    """A time by which the file had been dropped."""
    size: int
    content: bytes
    """Empty if it was too large to read."""


class Inbox(Protocol):
    def read(self, key: str, most: int) -> Dropped | None:
        """Return the file, or None if it has gone. The content of one over `most` bytes is not read."""

    def remove(self, file: Dropped) -> None:
        """Remove the file, unless another has taken its place."""
