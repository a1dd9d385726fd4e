"""One space in memory, searched exactly: a matrix of passages, and a list of memories for each term."""

import threading
from array import array
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memline.adapters.embedded.columns import Columns, FieldReader, SlotMask
from memline.domain.filters.conditions import Filter
from memline.domain.ranking.index_entry import Flag, IndexEntry
from memline.domain.ranking.keywords import Scores, Statistics
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.turns import NOTES_APART
from memline.domain.statements.finding import searched_vectors
from memline.domain.vectors import Vectors
from memline.ports.index import BY_DATE, BY_STATEMENT, IndexResult

_BYTES_PER_ENTRY = 1000
_UNDATED = -(2**63)


def _with_room(values: NDArray[Any], length: int) -> NDArray[Any]:
    if length <= len(values):
        return values
    grown = np.zeros((max(length, 2 * len(values)), *values.shape[1:]), values.dtype)
    grown[: len(values)] = values
    return grown


def _best(scores: NDArray[Any], eligible: SlotMask, limit: int) -> list[int]:
    slots = np.flatnonzero(eligible)
    if len(slots) > limit:
        slots = slots[np.argpartition(scores[slots], -limit)[-limit:]]
    return slots.tolist()


class _Matrix:
    """Unit vectors, each of which belongs to the memory in some slot."""

    def __init__(self, width: int) -> None:
        self._vectors = np.zeros((0, width), np.float32)
        self._slots = np.zeros(0, np.intp)
        self._rows = 0

    def append(self, vectors: Vectors, slot: int) -> None:
        first, self._rows = self._rows, self._rows + len(vectors)
        self._vectors, self._slots = _with_room(self._vectors, self._rows), _with_room(self._slots, self._rows)
        self._vectors[first : self._rows], self._slots[first : self._rows] = vectors, slot

    def best_cosines(self, vector: Vectors, slots: int) -> Vectors:
        """Return the best cosine of each slot, or minus infinity for one with no vector."""
        best = np.full(slots, -np.inf, np.float32)
        # A matrix product would start BLAS's threads, which stall on a busy machine and gain nothing on a quiet one.
        np.maximum.at(best, self._slots[: self._rows], np.vecdot(self._vectors[: self._rows], vector))
        return best


class Table:
    """The index of one space, in memory. It only grows: a replaced memory gets a new slot, and its old one is dead."""

    def __init__(self, width: int) -> None:
        self.lock = threading.Lock()
        self.seq = 0
        self.size = 0
        """Bytes, roughly."""
        self._entries: list[IndexEntry | None] = []
        self._slots: dict[str, int] = {}
        self._alive = np.zeros(0, np.bool_)
        self._lengths = np.zeros(0, np.float64)
        self._length = 0
        self._width = width
        self._passages, self._statements = _Matrix(width), _Matrix(width)
        self._postings: dict[int, array[int]] = {}
        """For each term, pairs of a slot and how often the term occurs there, in one flat array."""
        self._times = np.zeros(0, np.int64)
        self._threads: dict[int, list[tuple[int, int, int]]] = {}
        """For each thread, the time, arrival and slot of its live turns, in order. Dated notes are under 0."""
        self._columns = Columns()

    @property
    def mostly_dead(self) -> bool:
        return len(self._entries) > 2 * len(self._slots) + 1000

    def put(self, seq: int, ref: str, entry: IndexEntry | None) -> None:
        if (slot := self._slots.pop(ref, None)) is not None:
            if (old := self._entries[slot]) and ((features := old.features).thread or old.is_dated_note):
                turns = self._threads[features.thread]
                del turns[bisect_left(turns, (features.time, features.arrival, slot))]
            self._entries[slot], self._alive[slot] = None, False
            self._length -= int(self._lengths[slot])
        if entry:
            self._append(entry)
        self.seq = seq

    def _append(self, entry: IndexEntry) -> None:
        slot = self._slots[entry.ref] = len(self._entries)
        self._entries.append(entry)
        self._alive, self._lengths = _with_room(self._alive, slot + 1), _with_room(self._lengths, slot + 1)
        self._alive[slot], self._lengths[slot] = True, len(entry.terms)
        self._length += len(entry.terms)
        features, self._times = entry.features, _with_room(self._times, slot + 1)
        self._times[slot] = features.time if features.flags & Flag.DATED.value else _UNDATED
        if features.thread or entry.is_dated_note:
            insort(self._threads.setdefault(features.thread, []), (features.time, features.arrival, slot))
        self._passages.append(entry.vectors, slot)
        if entry.statements:
            self._statements.append(searched_vectors(entry.statements, self._width), slot)
        for term, count in Counter(entry.searched_terms).items():
            if (postings := self._postings.get(term)) is None:
                postings = self._postings[term] = array("I")
            postings.extend((slot, count))
        arrays = entry.vectors.nbytes + entry.terms.nbytes + entry.variants.nbytes
        self.size += 2 * arrays + 5 * len(entry.statements) + len(entry.word_vectors) + _BYTES_PER_ENTRY

    def search(self, parsed_query: ParsedQuery, filter: Filter | None, limit: int, read: FieldReader) -> IndexResult:
        eligible = self._eligible(filter, read)
        statistics, keyword = self._keyword_scores(parsed_query)
        by_keyword = _best(keyword, eligible & (keyword > 0), limit) if len(parsed_query.terms) else []
        by_vector, by_date, by_statement = [], [], []
        if parsed_query.statement_vector is not None:
            similarity = self._statements.best_cosines(parsed_query.statement_vector, len(self._entries))
            by_statement = self._in_slots(set(_best(similarity, eligible & (similarity > -np.inf), BY_STATEMENT)))
        if parsed_query.vector is not None:
            similarity = self._passages.best_cosines(parsed_query.vector, len(self._entries))
            eligible = eligible & (similarity > -np.inf)
            by_vector = _best(similarity, eligible, limit)
            if parsed_query.periods:
                times = self._times[: len(eligible)]
                within = [(times >= period.start) & (times < period.told_by) for period in parsed_query.periods]
                eligible &= np.logical_or.reduce(within)
                by_date = _best(similarity, eligible, BY_DATE) + _best(keyword, eligible & (keyword > 0), BY_DATE)
        entries = self._in_slots({*by_keyword, *by_vector, *by_date})
        exhausted = max(len(by_keyword), len(by_vector)) < limit
        return IndexResult(entries, statistics, exhausted, by_statement=by_statement)

    def around(
        self, entries: Sequence[IndexEntry], reach: int, filter: Filter | None, read: FieldReader
    ) -> list[IndexEntry]:
        eligible = self._eligible(filter, read).data
        slots: set[int] = set()
        for thread, time, arrival, *_ in (entry.features for entry in entries):
            turns = self._threads.get(thread, [])
            start = bisect_left(turns, (time, arrival))
            end = bisect_left(turns, (time, arrival + 1), start)
            for side in (range(start - 1, -1, -1), range(end, len(turns))):
                wanted = reach
                for place in side:
                    if not thread and abs(turns[place][0] - time) > NOTES_APART:
                        break
                    if eligible[slot := turns[place][2]]:
                        slots.add(slot)
                        if not (wanted := wanted - 1):
                            break
        return self._in_slots(slots)

    def _in_slots(self, slots: set[int]) -> list[IndexEntry]:
        return [entry for slot in sorted(slots) if (entry := self._entries[slot])]

    def _eligible(self, filter: Filter | None, read: FieldReader) -> SlotMask:
        alive = self._alive[: len(self._entries)]
        if filter and self._entries:
            return alive & self._columns.mask(filter, self._slots, len(self._entries), self.seq, read)
        return alive

    def _keyword_scores(self, parsed_query: ParsedQuery) -> tuple[Statistics, Scores]:
        lists = [np.array(self._postings.get(term, ()), np.intp).reshape(-1, 2) for term in parsed_query.terms.tolist()]
        slots, counts = np.concatenate([np.zeros((0, 2), np.intp), *lists]).T
        terms = np.repeat(np.arange(len(lists)), [len(postings) for postings in lists])
        frequencies = np.bincount(terms, self._alive[slots], len(lists)).astype(np.float64)
        statistics = Statistics(len(self._slots), self._length, frequencies)
        worth, firsts = statistics.worth(parsed_query.keywords)
        weights = worth[terms] * statistics.saturation(counts, self._lengths[slots])
        if len(firsts) < len(lists):  # Of a keyword's several terms, only the best counts.
            pairs = slots * len(firsts) + firsts.searchsorted(terms, side="right") - 1
            order = pairs.argsort(kind="stable")
            (starts,) = np.diff(pairs[order], prepend=-1).nonzero()
            slots, weights = slots[order[starts]], np.maximum.reduceat(weights[order], starts)
        return statistics, np.bincount(slots, weights, len(self._entries)).astype(np.float64, copy=False)
