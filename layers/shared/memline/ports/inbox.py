"""A place where files are dropped to be ingested."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Dropped:
    key: str
    tag: str
    """Changes with the content."""
    dropped_by: int
    """A time at which it was there already."""
    size: int
    content: bytes
    """Empty if it was too large to read."""


class Inbox(Protocol):
    def read(self, key: str, most: int) -> Dropped | None:
        """Return the file, unless it has gone."""

    def remove(self, file: Dropped) -> None:
        """Remove the file, unless another has taken its place."""
