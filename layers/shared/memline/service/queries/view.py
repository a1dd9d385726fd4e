"""One request's view of one space: its index, corrected by the writes that the index does not show yet."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from memline.domain.errors import UnavailableError
from memline.domain.filters.conditions import Filter, matches
from memline.domain.memory import Memory, fields_of
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.keywords import Statistics
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.ports import Ports
from memline.ports.index import IndexLostError, IndexMovingError, IndexResult, PartitionTooLargeError
from memline.service.indexing.embedding import InlineEmbedding
from memline.service.indexing.statements import find_inline, load_with_statements
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import StoredRecord, load_records, walk
from memline.service.storage.outbox import outbox_key, outbox_ref
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import chunks
from memline.service.storage.vectors import Embedded, load_embedded

LOADED_AT_ONCE = 100

_RECENT_WRITES = 500
_PENDING_COUNTED = 10_000
_SCANNED = 5000
_DEAD_SKIPPED = 50_000
"""How many dead memories a scan may skip. One that has expired or lost its thread stays listed until it is removed."""
_CHARACTERS_READ = 8_000_000


class SpaceView:
    def __init__(
        self, ports: Ports, space: Space, inline: InlineEmbedding | None, now: int, *, needs_statements: bool = False
    ) -> None:
        """Read the outbox, and the records of its newest entries.

        With `inline`, those are embedded and given statements, as far as its budget allows. Statements that do not fit
        it are a gap only for a caller that `needs_statements`.
        """
        self.space = space
        self._needs_statements = needs_statements
        self._ports, self._scope, self._inline, self._now = ports, space.scope, inline, now
        self._index_partition = space.index_partition
        self.records: dict[str, StoredRecord] = {}
        self._overrides: dict[str, IndexEntry | None] = {}
        """Entries made from the store, which override the index's."""
        self._scanned: list[IndexEntry] = []
        self.index_failed = False
        self._index_is_absent: UnavailableError | None = None
        """Why the index has nothing to search, if it has said so: it is lost, or is being moved."""
        self.gaps: set[str] = set()
        """Reasons why the answer may be incomplete. They go into its `degraded`."""
        # Read the outbox before the index: a write whose entry is deleted after this read is in the index by then.
        self.pending = self._read_outbox()

    def fetch_candidates(self, parsed_query: ParsedQuery, filter: Filter | None, limit: int) -> IndexResult:
        """Return candidates from the index, or from a scan of the store if the index cannot answer or the limit is too
        high.
        """
        most = self._ports.index.max_limit
        index_result = self._search_index(parsed_query, filter, min(limit, most) + len(self._overrides))
        if index_result and index_result.fullness > 1:
            self.gaps.add("space_size")
        if index_result and not index_result.incomplete and limit <= most:
            return index_result
        return self._scan(parsed_query, filter, index_result)

    def corrected(
        self, index_result: IndexResult, parsed_query: ParsedQuery, filter: Filter | None
    ) -> tuple[list[IndexEntry], Statistics]:
        """Return the index's entries and statistics, with recent writes in place of what the index has for them."""
        entries = list({entry.ref: entry for entry in index_result.entries + index_result.by_statement}.values())
        if not self._overrides:
            return entries, index_result.statistics
        overridden = [entry for entry in entries if entry.ref in self._overrides]
        overrides = [entry for entry in self._overrides.values() if entry]
        statistics = (
            index_result.statistics
            + Statistics.of(overrides, parsed_query.terms)
            - Statistics.of(overridden, parsed_query.terms)
        )
        return self._without_overridden(entries) + self._matching(overrides, filter), statistics

    def around(self, entries: Sequence[IndexEntry], reach: int, filter: Filter | None) -> list[IndexEntry]:
        """Return what the index has within reach of the entries in their threads."""
        if self.index_failed or self._index_is_absent or not entries:
            return []
        try:
            return self._without_overridden(self._ports.index.around(self._index_partition, entries, reach, filter))
        except UnavailableError:
            self.index_failed = True
            return []

    def entries_from_store(self, filter: Filter | None) -> list[IndexEntry]:
        """Return the entries that this view has made from the store."""
        overrides = [entry for entry in self._overrides.values() if entry]
        return self._matching(overrides + self._without_overridden(self._scanned), filter)

    def statement_candidates(self, index_result: IndexResult, filter: Filter | None) -> list[IndexEntry]:
        """Return the entries that the index found by their statements, and those that it could not have found."""
        return [
            entry
            for entry in self._without_overridden(index_result.by_statement) + self.entries_from_store(filter)
            if entry.statements
        ]

    def recent_writes(self) -> dict[str, IndexEntry | None]:
        """Return, by ref, the entries that the index does not show yet; None for a memory that is gone."""
        return self._overrides

    def read(self, refs: Iterable[str]) -> None:
        if unread := [ref for ref in refs if ref not in self.records]:
            self.records |= {record.ref: record for record in load_records(self._ports.store, self._scope, unread)}

    def facts_of(self, refs: Iterable[str], filter: Filter) -> dict[str, dict[str, Memory]]:
        """Return the live facts of turns that have been read, by the turn's ref and then their own.

        A superseded fact is among them if it would match the filter otherwise.
        """
        links = [(ref, fact_ref) for ref in refs for fact_ref in self.records[ref].fact_refs or ()]
        self.read({fact_ref for _, fact_ref in links})
        found: dict[str, dict[str, Memory]] = {}
        for ref, fact_ref in links:
            fact = self.records[fact_ref].alive(self._now)
            if fact is None or not fact.sources or self._scope.ref(fact.sources[0]) != ref:
                continue
            if matches(filter, fields_of(fact.model_copy(update={"superseded_at": None}), filter)):
                found.setdefault(ref, {})[fact_ref] = fact
        return found

    def refresh(self, refs: Sequence[str]) -> None:
        """Make new entries for these memories from the store, to override the index's."""
        items, complete = self._load(refs)
        if (
            self._inline and self._inline.fill([item for item in items if item.record.alive(self._now)])
        ) or not complete:
            self.gaps.add("backlog")
        if self._inline:
            alive = [item for item in items if item.record.alive(self._now)]
            if not find_inline(self._ports.embedder, self._inline, self.space, alive) and self._needs_statements:
                self.gaps.add("backlog")
        for item in items:
            self.records[item.record.ref] = item.record
            self._overrides[item.record.ref] = item.entry(self.space.width) if item.record.alive(self._now) else None

    def _without_overridden(self, entries: Iterable[IndexEntry]) -> list[IndexEntry]:
        return [entry for entry in entries if entry.ref not in self._overrides]

    def _matching(self, entries: Iterable[IndexEntry], filter: Filter | None) -> list[IndexEntry]:
        return [entry for entry in entries if self.records[entry.ref].matching(filter, self._now)]

    def _read_outbox(self) -> int:
        store, outbox_partition = self._ports.store, self._scope.partition(Prefix.OUTBOX)
        newest = list(
            islice(store.scan(outbox_partition, descending=True, page=_RECENT_WRITES + 1), _RECENT_WRITES + 1)
        )
        if newest:
            self.refresh(list(dict.fromkeys(outbox_ref(outbox_entry.key) for outbox_entry in newest[:_RECENT_WRITES])))
        if len(newest) <= _RECENT_WRITES:
            return len(newest)
        self.gaps.add("backlog")
        return store.count(outbox_partition, at_most=_PENDING_COUNTED)

    def _load(self, refs: Iterable[str]) -> tuple[list[Embedded], bool]:
        """Load as many as one request can afford to read, and say whether that was all of them."""
        items: list[Embedded] = []
        characters = alive = 0
        load = load_with_statements if self._inline else load_embedded
        for chunk in chunks(refs, LOADED_AT_ONCE):
            for item in load(self._ports.store, self.space, chunk):
                if characters > _CHARACTERS_READ or alive == _SCANNED or len(items) - alive == _DEAD_SKIPPED:
                    return items, False
                items.append(item)
                if memory := item.record.memory:
                    characters += len(memory.content)
                if item.record.alive(self._now):
                    alive += 1
        return items, True

    def _search_index(self, parsed_query: ParsedQuery, filter: Filter | None, limit: int) -> IndexResult | None:
        if self.index_failed or self._index_is_absent:
            return None
        try:
            return self._ports.index.search(self._index_partition, parsed_query, filter, limit)
        except (IndexLostError, IndexMovingError) as absence:
            self._index_is_absent = absence
        except UnavailableError as error:
            self.index_failed = True
            if isinstance(error, PartitionTooLargeError):
                self.gaps.add("space_size")
        return None

    def _scan(self, parsed_query: ParsedQuery, filter: Filter | None, index_result: IndexResult | None) -> IndexResult:
        """Make candidates of the newest memories in the store, in place of the index.

        No wider search follows this one.
        """
        listed = walk(self._ports.store, self._scope, "-created_at", None, 5 * LOADED_AT_ONCE)
        items, complete = self._load(ref for _, ref in listed if ref not in self._overrides)
        if not complete and "backlog" not in self.gaps:
            self.gaps.add("partial")
        items = [item for item in items if item.record.alive(self._now)]
        self.records |= {item.record.ref: item.record for item in items}
        self._scanned = [item.entry(self.space.width) for item in items]
        entries = self._matching(self._scanned, filter)
        if index_result:
            merged = {entry.ref: entry for entry in index_result.entries + entries}
            return replace(index_result, entries=list(merged.values()), exhausted=True, incomplete=False)
        if items and self._index_has_lost(items[-1].record, parsed_query):
            self.index_failed = True
        return IndexResult(entries, Statistics.of(self._scanned, parsed_query.terms), exhausted=True)

    def _index_has_lost(self, record: StoredRecord, parsed_query: ParsedQuery) -> bool:
        """Whether the index has lost this space: it says so, or has no record of it though this memory was indexed."""
        if self._index_is_absent or self.index_failed:
            return isinstance(self._index_is_absent, IndexLostError)
        if self._ports.store.get([outbox_key(self._scope, record.ref, record.sequence_number)]):
            return False
        return self._search_index(parsed_query, None, 1) is None and not self._index_is_absent
