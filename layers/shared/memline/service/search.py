"""Finds the best live memories: the index nominates, recent writes join in, and the store has the last word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from memline.domain.entry import Entry
from memline.domain.errors import UnavailableError
from memline.domain.filters import Filter
from memline.domain.ranking import Mode, Probe, Ranked, Statistics, rank
from memline.ports import Ports
from memline.ports.index import Nominees
from memline.service.embedding import OnTheSpot
from memline.service.layout import Kind
from memline.service.marks import mark_key, marked_ref
from memline.service.records import Embedded, Record, load_embedded, load_records, walk
from memline.service.spaces import Space
from memline.service.transactions import chunks
from memline.wire.memories import Memory

POOL = 50
"""Candidates asked of the index at first, by vector and again by keyword."""

_WIDEST_POOL = 2000
_RECENT_WRITES = 500
_PENDING_COUNTED = 10_000
_SCANNED = 5000
_CHARACTERS_READ = 8_000_000
_LOADED_AT_ONCE = 100


@dataclass(frozen=True)
class Wanted:
    probe: Probe
    mode: Mode
    count: int
    filter: Filter | None = None
    min_similarity: float | None = None


class Search:
    """One request's view of a space."""

    def __init__(self, ports: Ports, space: Space, *, with_vectors: bool) -> None:
        self._ports, self._space, self._scope, self._now = ports, space, space.scope, ports.clock.now()
        self._with_vectors = with_vectors
        self.spot = OnTheSpot(ports.embedder)
        self._records: dict[str, Record] = {}
        self._fresh: dict[str, Entry | None] = {}
        """Entries made from the store, which override the index's."""
        self._index_failed = False
        self.gaps: set[str] = set()
        # Marks come before the index: a write that loses its mark after this read is in the index by then.
        self.pending = self._read_marks()

    @property
    def outages(self) -> list[str]:
        return ["embedder"] * bool(self.spot.outage) + ["index"] * self._index_failed

    def memory(self, hit: Ranked) -> Memory:
        memory = self._records[hit.entry.ref].memory
        assert memory
        return memory

    def find(self, wanted: Wanted) -> list[Ranked]:
        """Return the best hits, or as many as there are. Where that is uncertain, `gaps` or `outages` say so."""
        limit = max(POOL, 2 * wanted.count) + len(self._fresh)
        while (nominees := self._nominate(wanted, limit)) and nominees.statistics.memories:
            hits, lost = self._choose(wanted, nominees)
            if not nominees.short and (nominees.exhausted or lost <= limit - wanted.count):
                return hits
            if nominees.short or limit >= _WIDEST_POOL:
                break
            limit = min(4 * limit, _WIDEST_POOL)
        return self._choose(wanted, self._scan(wanted, nominees))[0]

    def _read_marks(self) -> int:
        store, marks = self._ports.store, self._scope.partition(Kind.MARK)
        newest = list(islice(store.scan(marks, descending=True, page=_RECENT_WRITES + 1), _RECENT_WRITES + 1))
        self._refresh(list(dict.fromkeys(marked_ref(mark.key) for mark in newest[:_RECENT_WRITES])))
        if len(newest) <= _RECENT_WRITES:
            return len(newest)
        self.gaps.add("backlog")
        return store.count(marks, at_most=_PENDING_COUNTED)

    def _refresh(self, refs: Sequence[str]) -> None:
        items, whole = self._load(refs)
        if (self._with_vectors and self.spot.fill(items)) or not whole:
            self.gaps.add("backlog")
        for item in items:
            self._records[item.record.ref] = item.record
            self._fresh[item.record.ref] = item.entry(self._space.width) if item.record.alive(self._now) else None

    def _load(self, refs: Iterable[str]) -> tuple[list[Embedded], bool]:
        """Load as many as one request can afford to read, and say whether that was all of them."""
        items: list[Embedded] = []
        characters = 0
        for chunk in chunks(refs, _LOADED_AT_ONCE):
            for item in load_embedded(self._ports.store, self._scope, chunk):
                if characters > _CHARACTERS_READ or len(items) == _SCANNED:
                    return items, False
                items.append(item)
                characters += len(item.record.memory.content) if item.record.memory else 0
        return items, True

    def _nominate(self, wanted: Wanted, limit: int) -> Nominees | None:
        if self._index_failed:
            return None
        probe = wanted.probe
        asked = Probe(probe.terms, None) if wanted.mode == "keyword" else probe
        try:
            return self._ports.index.search(self._space.shelf, asked, wanted.filter, limit)
        except UnavailableError:
            self._index_failed = True
            return None

    def _scan(self, wanted: Wanted, nominees: Nominees | None) -> Nominees:
        """Do the index's work on the newest memories in the store."""
        listed = walk(self._ports.store, self._scope, "-created_at", None, 5 * _LOADED_AT_ONCE)
        items, whole = self._load(ref for _, ref in listed if ref not in self._fresh)
        if not whole and "backlog" not in self.gaps:
            self.gaps.add("partial")
        items = [item for item in items if item.record.alive(self._now)]
        self._records |= {item.record.ref: item.record for item in items}
        entries = {item.record.ref: item.entry(self._space.width) for item in items}
        if nominees and nominees.statistics.memories:
            known = {entry.ref: entry for entry in nominees.entries}
            return Nominees(list((known | entries).values()), nominees.statistics, whole)
        if items and not self._index_failed:
            self._index_failed = self._index_has_lost(items[-1].record, wanted)
        return Nominees(list(entries.values()), Statistics.of(list(entries.values()), wanted.probe.terms), whole)

    def _index_has_lost(self, record: Record, wanted: Wanted) -> bool:
        """An index that knows nothing of a space is at fault if a memory's mark was cleared before it was asked."""
        if self._ports.store.get([mark_key(self._scope, record.ref, record.serial)]):
            return False
        nominees = self._nominate(wanted, 1)
        return not (nominees and nominees.statistics.memories)

    def _choose(self, wanted: Wanted, nominees: Nominees) -> tuple[list[Ranked], int]:
        """Return the hits, and how many nominees turned out not to count."""
        while True:
            ranked, overridden = self._rank(wanted, nominees)
            hits, refused, changed = self._verify(wanted, ranked)
            if not changed:
                return hits, overridden + refused
            self._refresh(changed)

    def _rank(self, wanted: Wanted, nominees: Nominees) -> tuple[list[Ranked], int]:
        entries, statistics, overridden = nominees.entries, nominees.statistics, []
        if self._fresh:
            overridden = [entry for entry in entries if entry.ref in self._fresh]
            fresh = [entry for entry in self._fresh.values() if entry]
            statistics += Statistics.of(fresh, wanted.probe.terms) - Statistics.of(overridden, wanted.probe.terms)
            entries = [entry for entry in entries if entry.ref not in self._fresh]
            entries += [entry for entry in fresh if self._records[entry.ref].matching(wanted.filter, self._now)]
        ranked = rank(entries, wanted.probe, statistics, wanted.mode)
        if (least := wanted.min_similarity) is None:
            return ranked, len(overridden)
        close = [hit for hit in ranked if hit.similarity is not None and hit.similarity >= least]
        # Past the nearest vectors there are only farther ones, but past the best keywords there may be closer ones.
        return close, len(overridden) + (len(ranked) - len(close) if wanted.mode == "keyword" else 0)

    def _verify(self, wanted: Wanted, ranked: Sequence[Ranked]) -> tuple[list[Ranked], int, list[str]]:
        """Check hits against the store. Return the good ones, the number refused, and those that have changed."""
        hits: list[Ranked] = []
        changed: list[str] = []
        refused = 0
        for position, hit in enumerate(ranked):
            if len(hits) + len(changed) == wanted.count:
                break
            if hit.entry.ref not in self._records:
                ahead = ranked[position : position + max(wanted.count - len(hits), min(2 * refused, _LOADED_AT_ONCE))]
                unread = [other.entry.ref for other in ahead if other.entry.ref not in self._records]
                self._records |= {r.ref: r for r in load_records(self._ports.store, self._scope, unread)}
            record = self._records[hit.entry.ref]
            if not record.matching(wanted.filter, self._now):
                refused += 1
            elif record.serial != hit.entry.serial:
                changed.append(record.ref)
            else:
                hits.append(hit)
        return hits, refused, changed
