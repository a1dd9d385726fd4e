"""An exact search of one snapshot. Its answers do not depend on how the rows are divided among segments."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memline.adapters.segments.fields import Column
from memline.adapters.segments.loading import Loader
from memline.adapters.segments.segment import Segment, joined
from memline.adapters.segments.snapshot import RowMask
from memline.domain.filters.conditions import AllOf, AnyOf, Condition, Filter, Not, Path
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.keywords import Scores, Statistics
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.turns import NOTES_APART
from memline.domain.vectors import Vectors
from memline.ports.index import BY_DATE, BY_STATEMENT, IndexResult

_IS_SUPERSEDED = Condition(("superseded_at",), "$exists")
"""Nearly every query tests this, so the segments answer it without their fields."""


class Scan:
    def __init__(self, loader: Loader) -> None:
        self._loader, self._snapshot = loader, loader.snapshot()

    def search(self, parsed_query: ParsedQuery, filter: Filter | None, limit: int) -> IndexResult:
        snapshot, eligible = self._snapshot, self._eligible(filter)
        segments = self._loader.segments(snapshot.segment_ids)
        statistics, keyword = self._keyword_scores(segments, parsed_query)
        by_keyword = self._best(keyword, eligible & (keyword > 0), limit)
        by_vector, by_date, by_statement = [], [], []
        if parsed_query.statement_vector is not None:
            similarity = self._statement_cosines(segments, parsed_query.statement_vector)
            by_statement = self._best(similarity, eligible & (similarity > -np.inf), BY_STATEMENT)
        if parsed_query.vector is not None:
            # A matrix product would start BLAS's threads, which stall on a busy machine and gain little otherwise.
            cosines = joined([np.vecdot(segment.vectors, parsed_query.vector) for segment in segments])
            similarity = self._best_of_each_row(snapshot.passage_rows, cosines)
            eligible = eligible & (similarity > -np.inf)
            by_vector = self._best(similarity, eligible, limit)
            if parsed_query.periods:
                within = [(snapshot.times >= p.start) & (snapshot.times < p.told_by) for p in parsed_query.periods]
                eligible &= snapshot.dated & np.logical_or.reduce(within)
                by_date = self._best(similarity, eligible, BY_DATE)
                by_date += self._best(keyword, eligible & (keyword > 0), BY_DATE)
        rows = {*by_keyword, *by_vector, *by_date}
        entries = self._entries(rows.union(by_statement))
        return IndexResult(
            _by_ref(entries[row] for row in rows),
            statistics,
            exhausted=max(len(by_keyword), len(by_vector)) < limit,
            by_statement=_by_ref(entries[row] for row in by_statement),
        )

    def around(self, entries: Sequence[IndexEntry], reach: int, filter: Filter | None) -> list[IndexEntry]:
        eligible = self._eligible(filter).data
        rows, threads, times, arrivals = (column.data for column in self._snapshot.in_thread_order)
        found: set[int] = set()
        for thread, time, arrival, *_ in (entry.features for entry in entries):
            first = bisect_left(threads, thread)
            last = bisect_left(threads, thread + 1, first)
            same_time = bisect_left(times, time, first, last), bisect_left(times, time + 1, first, last)
            start, end = bisect_left(arrivals, arrival, *same_time), bisect_left(arrivals, arrival + 1, *same_time)
            for side in (range(start - 1, first - 1, -1), range(end, last)):
                wanted = reach
                for place in side:
                    if not thread and abs(times[place] - time) > NOTES_APART:
                        break
                    if eligible[row := rows[place]]:
                        found.add(row)
                        if not (wanted := wanted - 1):
                            break
        return _by_ref(self._entries(found).values())

    def matching(self, filter: Filter, limit: int) -> set[str] | None:
        rows = np.flatnonzero(self._eligible(filter))
        return set(self._refs(rows.tolist()).values()) if len(rows) <= limit else None

    def _keyword_scores(self, segments: Sequence[Segment], parsed_query: ParsedQuery) -> tuple[Statistics, Scores]:
        snapshot, count = self._snapshot, len(parsed_query.terms)
        wanted, lists, origins = parsed_query.terms.tolist(), [np.zeros((0, 2), np.intp)], [(0, 0)]
        for segment, first_row in zip(segments, snapshot.first_rows, strict=False):
            for term, postings in segment.postings(wanted):
                lists.append(postings)
                origins.append((first_row, term))
        first_rows, terms = np.array(origins).repeat(list(map(len, lists)), axis=0).T
        rows, counts = np.concatenate(lists).T
        rows += first_rows
        frequencies = np.bincount(terms, snapshot.alive[rows], count).astype(np.float64, copy=False)
        statistics = Statistics(snapshot.memories, snapshot.length, frequencies)
        worth, firsts = statistics.worth(parsed_query.keywords)
        weights = worth[terms] * statistics.saturation(counts, snapshot.lengths[rows])
        if len(firsts) < count:  # Of a keyword's several terms, only the best counts.
            pairs = rows * len(firsts) + firsts.searchsorted(terms, side="right") - 1
            order = pairs.argsort(kind="stable")
            (starts,) = np.diff(pairs[order], prepend=-1).nonzero()
            rows, weights = rows[order[starts]], np.maximum.reduceat(weights[order], starts)
        return statistics, np.bincount(rows, weights, len(snapshot.alive)).astype(np.float64, copy=False)

    def _statement_cosines(self, segments: Sequence[Segment], vector: Vectors) -> Vectors:
        snapshot = self._snapshot
        unscaled = joined([np.vecdot(segment.statement_vectors, vector) for segment in segments])
        cosines = unscaled[snapshot.searched_statements] * snapshot.statement_scales
        return self._best_of_each_row(snapshot.statement_rows, cosines)

    def _best_of_each_row(self, rows: NDArray[np.intp], cosines: Vectors) -> Vectors:
        """Return minus infinity for a row that has no vector."""
        best = np.full(len(self._snapshot.alive), -np.inf, np.float32)
        np.maximum.at(best, rows, cosines)
        return best

    def _best(self, scores: NDArray[Any], eligible: RowMask, limit: int) -> list[int]:
        """Return the rows with the highest scores. Among equal ones, those with the lowest refs get the last places."""
        (rows,) = eligible.nonzero()
        if len(rows) <= limit:
            return rows.tolist()
        scores = scores[rows]
        last_score = np.partition(scores, -limit)[-limit]
        better, tied = rows[scores > last_score], rows[scores == last_score]
        if len(tied) == (room := limit - len(better)):
            return [*better.tolist(), *tied.tolist()]
        starts = self._snapshot.ref_starts[tied]
        refs = self._refs(tied[starts <= np.partition(starts, room - 1)[room - 1]].tolist())
        return [*better.tolist(), *sorted(refs, key=refs.__getitem__)[:room]]

    def _eligible(self, filter: Filter | None) -> RowMask:
        snapshot = self._snapshot
        if filter is None or not snapshot.memories:
            return snapshot.alive
        # By identity, because filters that differ only in 1 and true compare equal.
        if (latest := snapshot.latest_filter) is None or latest[0] is not filter:
            paths = {condition.path for condition in _conditions(filter) if condition != _IS_SUPERSEDED}
            columns = self._loader.columns(snapshot, paths) if paths else {}
            latest = snapshot.latest_filter = filter, snapshot.alive & self._evaluate(filter, columns)
        return latest[1]

    def _evaluate(self, filter: Filter, columns: dict[Path, list[Column]]) -> RowMask:
        mask: RowMask
        match filter:
            case Condition() if filter == _IS_SUPERSEDED:
                mask = self._snapshot.superseded
            case Condition():
                mask = np.concatenate([column.mask(filter) for column in columns[filter.path]])
            case AllOf(parts):
                mask = np.logical_and.reduce([self._evaluate(part, columns) for part in parts])
            case AnyOf(parts):
                mask = np.logical_or.reduce([self._evaluate(part, columns) for part in parts])
            case Not(part):
                mask = ~self._evaluate(part, columns)
        return mask

    def _entries(self, rows: Iterable[int]) -> dict[int, IndexEntry]:
        found: dict[int, IndexEntry] = {}
        for segment, first, own in self._by_segment(rows):
            found.update(zip(own, segment.entries([row - first for row in own]), strict=True))
        return found

    def _refs(self, rows: Iterable[int]) -> dict[int, str]:
        return {row: segment.ref(row - first) for segment, first, own in self._by_segment(rows) for row in own}

    def _by_segment(self, rows: Iterable[int]) -> Iterator[tuple[Segment, int, list[int]]]:
        """Yield each segment that holds some of the rows, with the number of its first row, and those rows."""
        ordered, firsts = sorted(rows), self._snapshot.first_rows
        spans = pairwise(bisect_left(ordered, first) for first in firsts)
        owned = {place: ordered[start:end] for place, (start, end) in enumerate(spans) if start < end}
        segments = self._loader.segments([self._snapshot.segment_ids[place] for place in owned])
        for segment, (place, own) in zip(segments, owned.items(), strict=True):
            yield segment, firsts[place], own


def _by_ref(entries: Iterable[IndexEntry]) -> list[IndexEntry]:
    return sorted(entries, key=attrgetter("ref"))


def _conditions(filter: Filter) -> Iterator[Condition]:
    if isinstance(filter, Condition):
        yield filter
    else:
        for part in (filter.part,) if isinstance(filter, Not) else filter.parts:
            yield from _conditions(part)
