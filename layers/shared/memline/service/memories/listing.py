"""Walks through a space's memories in order, and lets the index rule out those that cannot match a filter.

The index only narrows the walk. Writes that it does not show yet are always included, and the caller checks each memory
against the store. Where the index cannot vouch for the space, the walk covers all of it.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from memline.domain.errors import UnavailableError
from memline.domain.filters.conditions import Filter
from memline.ports import Ports
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import load_records, position_of, walk
from memline.service.storage.outbox import outbox_ref
from memline.service.storage.spaces import Space
from memline.wire.memories import Order

_MOST_CANDIDATES = 9000
_MOST_UNINDEXED = 1000
_SORTED_HERE = 300
"""So few candidates are read and put in order. With more, the listing items give the order."""
_SKIMMED_AT_ONCE = 5000


class FilteredListing:
    """One request's walk. Its first page is plain, which is all that a small space or a common filter needs."""

    def __init__(self, ports: Ports, space: Space, filter: Filter | None, order: Order, page: int) -> None:
        self._ports, self._space, self._filter, self._order, self._page = ports, space, filter, order, page
        self._plain_page_left = True

    def after(self, position: str | None) -> Iterator[tuple[str, str]]:
        """Yield the position and the ref of every memory after this position that may match."""
        listed = walk(self._ports.store, self._space.scope, self._order, position, self._page + 1)
        if self._plain_page_left:
            self._plain_page_left = False
            first = list(islice(listed, self._page + 1))
            yield from first
            if len(first) <= self._page:
                return
            position = first[-1][0]
        if (candidates := self._candidates) is None:
            yield from listed
        elif len(candidates) > _SORTED_HERE:
            skimmed = walk(self._ports.store, self._space.scope, self._order, position, _SKIMMED_AT_ONCE)
            yield from ((place, ref) for place, ref in skimmed if ref in candidates)
        else:
            descending = self._order.startswith("-")
            for place, ref in sorted(self._positions, reverse=descending):
                if position is None or (place < position if descending else place > position):
                    yield place, ref

    @cached_property
    def _candidates(self) -> set[str] | None:
        if self._filter is None:
            return None
        store, scope = self._ports.store, self._space.scope
        # In this order: a write leaves the outbox only when the index shows it, or its failure is stored.
        pending, failed = (
            [item.key for item in islice(store.scan(scope.partition(kind), page=_MOST_UNINDEXED), _MOST_UNINDEXED)]
            for kind in (Prefix.OUTBOX, Prefix.FAILURE)
        )
        if _MOST_UNINDEXED in (len(pending), len(failed)):
            return None
        try:
            indexed = self._ports.index.matching(self._space.index_partition, self._filter, _MOST_CANDIDATES)
        except UnavailableError:
            return None
        return None if indexed is None else indexed.union(map(outbox_ref, pending), (key.sort for key in failed))

    @cached_property
    def _positions(self) -> list[tuple[str, str]]:
        records = load_records(self._ports.store, self._space.scope, self._candidates or ())
        return [(position_of(record, self._order), record.ref) for record in records if record.memory]
