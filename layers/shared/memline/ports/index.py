"""The search index. It is derived from the store, lags behind it, and only nominates candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from memline.domain.entry import Entry
from memline.domain.errors import MemlineError
from memline.domain.filters import Fields, Filter
from memline.domain.ranking import Probe, Statistics


class Shelf(NamedTuple):
    """One space's part of the index."""

    scope: str
    width: int


@dataclass(frozen=True)
class Change:
    shelf: Shelf
    ref: str
    serial: int
    entry: Entry | None = None
    """None removes the memory."""
    fields: Fields | None = None


@dataclass(frozen=True)
class Nominees:
    entries: list[Entry]
    statistics: Statistics
    exhausted: bool
    """A higher limit would find no more."""
    short: bool = False
    """An approximate search returned fewer than it should have."""


class Index(Protocol):
    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        """Return once searches show the changes. One with a lower serial than the index has seen is ignored.

        The answer has an error for each position that was not applied: `UnavailableError` if a retry may help.
        """

    def search(self, shelf: Shelf, probe: Probe, filter: Filter | None, limit: int) -> Nominees | None:
        """Return the best `limit` by vector and the best by keyword, among entries that may match the filter.

        None means that the index has never been written to.
        """

    def purge(self, shelf: Shelf) -> None:
        """Remove every entry."""
