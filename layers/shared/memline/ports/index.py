"""The search index. It is derived from the store, lags behind it, and only proposes candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from memline.domain.errors import MemlineError, UnavailableError
from memline.domain.filters.conditions import Fields, Filter
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.keywords import Statistics
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.ports.store import Item

BY_DATE = 20
"""How many extra candidates a query gets from the periods of time that it names, by vector and by keyword."""

BY_STATEMENT = 40
"""How many memories a query gets for their statements, if it looks for those."""


class IndexPartition(NamedTuple):
    """One space's part of the index."""

    scope: str
    """The id of the space's scope, or from epoch 1 on a hash of that and the epoch."""
    width: int
    epoch: int = 0
    """While a space is embedded again, a memory has an entry in the partitions of several epochs."""


@dataclass(frozen=True)
class Change:
    """A new state of one memory in the index."""

    partition: IndexPartition
    ref: str
    sequence_number: int
    entry: IndexEntry | None = None
    """None removes the memory."""
    fields: Fields | None = None
    """The values that filters test."""
    replaces: bool = False
    """Whether the index may have an earlier entry of the memory, of which it should then keep no trace."""


@dataclass(frozen=True)
class IndexResult:
    """The candidates that an index has found, with the statistics that are needed to score their keywords."""

    entries: list[IndexEntry]
    statistics: Statistics
    exhausted: bool
    """Whether a higher limit would find no more."""
    incomplete: bool = False
    """Whether an approximate search returned fewer entries than it should have."""
    by_statement: list[IndexEntry] = field(default_factory=list)
    """With a `statement_vector`, the entries whose statements are nearest."""
    fullness: float = 0
    """The partition's size, as a share of the most that this index is meant to hold of one."""


class IndexLostError(UnavailableError):
    """The index knows that it has lost entries of this partition. Its `rebuild_reason` says so too."""

    default_code = "index_unavailable"


class IndexMovingError(UnavailableError):
    """The deployment has left one index, and the other is still being filled."""

    default_code = "index_unavailable"


class PartitionTooLargeError(UnavailableError):
    """The partition is so far past the index's limit that it is not searched."""

    default_code = "index_unavailable"


class RebuildAbandonedError(Exception):
    """The rebuild was begun for another index than the one in use now, and must start again."""


class Index(Protocol):
    @property
    def max_limit(self) -> int:
        """The highest `limit` that is worth asking of `search`."""

    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        """Apply the changes, and return once searches show them.

        A change with a lower sequence number than the index has seen for its memory is ignored.
        The answer has an error for each position that was not applied: `UnavailableError` if a retry may help.
        """

    def search(
        self, partition: IndexPartition, parsed_query: ParsedQuery, filter: Filter | None, limit: int
    ) -> IndexResult | None:
        """Return the best `limit` by vector and the best by keyword, among entries that may match the filter.

        An index that only estimates keyword scores returns up to twice as many by keyword.
        If the query names periods, the `BY_DATE` best of either kind from within them, or a few days after, are added.
        If it has a `statement_vector`, `by_statement` gets the `BY_STATEMENT` entries whose statements are nearest.
        Of entries with equal scores, an exact index takes those with the lowest refs.

        None means that the index has no record of the partition. One that it knows to be lost is an `IndexLostError`.
        """

    def around(
        self, partition: IndexPartition, entries: Sequence[IndexEntry], reach: int, filter: Filter | None
    ) -> list[IndexEntry]:
        """Return the `reach` turns before and after each entry, among those of its thread that may match the filter.

        For a dated note, which has no thread, these are the dated notes within `NOTES_APART`.
        The answer may be as old as this process's latest search of the partition.
        """

    def matching(self, partition: IndexPartition, filter: Filter, limit: int) -> set[str] | None:
        """Return the refs of all entries that may match the filter.

        None means that there are more than `limit`, or that the index has no record of the partition.
        """

    def clean(self, item: Item) -> None:
        """Rid the index of removed entries, when an item that it keeps in the store reaches its scheduled time."""

    def purge(self, partition: IndexPartition) -> None:
        """Remove every entry."""

    def rebuild_reason(self) -> str | None:
        """Say why the index needs rebuilding, if it knows of a reason."""

    def begin_rebuild(self, started_at: int) -> int:
        """Start an empty replacement index, and return the rebuild's id, which `refill` and `finish_rebuild` take.

        The replacement gets every change from now on, and searches go on as before. A repeated call is harmless.
        """

    def refill(self, rebuild: int, changes: Sequence[Change]) -> dict[int, MemlineError]:
        """Like `apply`, for the replacement, and without waiting for searches."""

    def finish_rebuild(self, rebuild: int) -> None:
        """Put the replacement in place, and drop whatever it was not given. A repeated call is harmless.

        This and `refill` raise `RebuildAbandonedError` for a rebuild that they cannot go on with.
        """
