"""A stack's index: OpenSearch or segments, with the move from one to the other while the stack is in use.

A move is a rebuild that fills the other index. Both get every write meanwhile, and a function that cannot reach both
leaves the write in the outbox, where queries find it. Searches change over when the new index is whole.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from memline.adapters.aws.placement import PLACEMENT, IndexKind, Placement
from memline.adapters.opensearch import widths
from memline.adapters.segments.index import SegmentIndex
from memline.domain.digest import digest
from memline.domain.errors import MemlineError, UnavailableError
from memline.domain.filters.conditions import Filter
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.time import DAY, Clock
from memline.ports.index import Change, Index, IndexMovingError, IndexPartition, IndexResult, RebuildAbandonedError
from memline.ports.store import ABSENT, ContentionError, Item, Store, get_one
from memline.service.storage.transactions import retry_on_conflict

if TYPE_CHECKING:
    from memline.adapters.opensearch.index import OpenSearchIndex

T = TypeVar("T")

_NAMES = {"opensearch": "OpenSearch", "segments": "segments in the table"}
_WAIT_FOR_DEPLOYMENT = DAY


class StackIndex:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        segments: SegmentIndex,
        opensearch_url: str | None,
        connect: Callable[[str], "OpenSearchIndex"],
    ) -> None:
        self._store, self._clock, self.segments = store, clock, segments
        self._url, self._connect = opensearch_url, connect
        self._searched: IndexKind | None = None
        self._is_settled = False
        """Whether searches need not read the placement. They notice a move by finding their index emptied."""

    @cached_property
    def _opensearch(self) -> "OpenSearchIndex":
        """Built on first use, because opensearch-py is slow to import and a write never needs it."""
        assert self._url
        return self._connect(self._url)

    @property
    def max_limit(self) -> int:
        return self._opensearch.max_limit if self._url else self.segments.max_limit

    def search(
        self, partition: IndexPartition, parsed_query: ParsedQuery, filter: Filter | None, limit: int
    ) -> IndexResult | None:
        return self._ask(lambda index: index.search(partition, parsed_query, filter, limit))

    def around(
        self, partition: IndexPartition, entries: Sequence[IndexEntry], reach: int, filter: Filter | None
    ) -> list[IndexEntry]:
        return self._ask(lambda index: index.around(partition, entries, reach, filter)) or []

    def matching(self, partition: IndexPartition, filter: Filter, limit: int) -> set[str] | None:
        # A forget depends on this, so it never trusts an index that the stack may have left.
        self._placement()
        return self._index(self._searched).matching(partition, filter, limit)

    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        placement = self._stored_placement()  # After the changes were read. A move that begins later reads them itself.
        kinds = placement.in_use
        if placement.leaving == "opensearch" and self._url:  # Other processes search it until it is emptied.
            kinds.add("opensearch")
        errors = {n: error for index in list(map(self._index, kinds)) for n, error in index.apply(changes).items()}
        if placement.filling and "segments" in kinds - self._placement().in_use:
            # The move has ended meanwhile, and may have emptied the segments just before this write.
            self.segments.apply([Change(change.partition, change.ref, change.sequence_number) for change in changes])
        return errors

    def clean(self, item: Item) -> None:
        self.segments.clean(item)

    def purge(self, partition: IndexPartition) -> None:
        self.segments.purge(partition)
        if self._url:
            self._opensearch.purge(partition)

    def rebuild_reason(self) -> str | None:
        placement = self._placement()
        wanted = self._wanted(placement)
        if placement.searched != wanted or placement.leaving:
            return f"the index is moving to {_NAMES[wanted]}"
        if placement.filling:
            return f"the move of the index to {_NAMES[placement.filling]} was called off"
        return self._index(wanted).rebuild_reason()

    def begin_rebuild(self, started_at: int) -> int:
        def attempt() -> IndexKind:
            placement = self._stored_placement()
            wanted = self._wanted(placement)
            if placement.searched != wanted:
                placement.filling, placement.rebuild, placement.leaving = wanted, started_at, None
                placement.searched = placement.searched if self._url or placement.searched == "segments" else None
                self._store.commit([placement.put()])
                if wanted == "opensearch":
                    widths.note(self._store, self.segments.widths())
            elif placement.filling:
                placement.filling, placement.leaving = None, placement.filling
                self._store.commit([placement.put()])
            return wanted

        return self._index(retry_on_conflict(attempt)).begin_rebuild(started_at)

    def refill(self, rebuild: int, changes: Sequence[Change]) -> dict[int, MemlineError]:
        return self._index(self._rebuilt(self._placement(), rebuild)).refill(rebuild, changes)

    def finish_rebuild(self, rebuild: int) -> None:
        placement = self._placement()
        self._index(kind := self._rebuilt(placement, rebuild)).finish_rebuild(rebuild)
        if placement.filling:
            placement.searched, placement.filling = kind, None
            placement.leaving = "segments" if kind == "opensearch" else "opensearch"
            placement.revision = self._store.commit([placement.put()])[PLACEMENT]
        if placement.leaving:
            if placement.leaving == "segments":
                self.segments.purge_all()
            elif self._url:
                self._opensearch.purge_all()
            placement.leaving = None
            self._store.commit([placement.put()])

    def leave_opensearch(self) -> None:
        """Have the next rebuild move the index to segments, ahead of a deployment that takes the domain away.

        If no such deployment follows within a day, the index moves back.
        """

        def attempt() -> None:
            placement = self._stored_placement()
            placement.left_domain = digest(self._url or "")
            placement.left_until = self._clock.now() + _WAIT_FOR_DEPLOYMENT
            self._store.commit([placement.put()])

        retry_on_conflict(attempt)

    def _ask(self, question: Callable[[Index], T | None]) -> T | None:
        """Ask the index that is searched. If that has no answer because the stack has just left it, ask the other."""
        if not self._is_settled:
            self._placement()
        asked = self._searched
        try:
            if (answer := question(self._index(asked))) is not None or self._placement().searched == asked:
                return answer
        except UnavailableError:
            if self._placement().searched == asked:
                raise
        return question(self._index(self._searched))

    def _index(self, kind: IndexKind | None) -> Index:
        if kind == "segments":
            return self.segments
        if kind is None or self._url is None:
            raise IndexMovingError("the index is moving to or from OpenSearch, which this function has no address of")
        return self._opensearch

    def _wanted(self, placement: Placement) -> IndexKind:
        if self._url is None:
            return "segments"
        has_left = placement.left_domain == digest(self._url) and self._clock.now() < placement.left_until
        return "segments" if has_left else "opensearch"

    def _rebuilt(self, placement: Placement, rebuild: int) -> IndexKind:
        """Return the index that the rebuild fills, unless the stack has been told to use the other since it began."""
        wanted = self._wanted(placement)
        if (placement.filling or placement.searched) != wanted or (placement.filling and placement.rebuild != rebuild):
            raise RebuildAbandonedError
        return wanted

    def _placement(self) -> Placement:
        """Read the placement. A stack that has none is new, or from before there was a choice."""
        placement = Placement.of(get_one(self._store, PLACEMENT))
        configured: IndexKind = "opensearch" if self._url else "segments"
        if placement.revision == ABSENT:
            placement.searched = "opensearch" if self._url or widths.noted(self._store) else "segments"
        self._searched = placement.searched
        self._is_settled = placement.searched == configured
        return placement

    def _stored_placement(self) -> Placement:
        while (placement := self._placement()).revision == ABSENT:
            with suppress(ContentionError):
                self._store.commit([placement.put()])
        return placement
