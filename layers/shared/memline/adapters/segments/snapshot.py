"""What a search knows of all the segments of one manifest together. Their rows are numbered through."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memline.adapters.segments.manifest import Manifest
from memline.adapters.segments.segment import Segment, State, joined, latest_rows
from memline.domain.filters.conditions import Filter
from memline.domain.ranking.index_entry import Flag
from memline.domain.statements.finding import is_searched

RowMask = NDArray[np.bool_]

_BYTES_PER_ROW = 120
_BYTES_BESIDES = 4000


class Snapshot:
    """It holds copies of a few small columns and no segment, so that the cache can drop any of those."""

    def __init__(self, manifest: Manifest, segments: Sequence[Segment]) -> None:
        def head(name: str) -> NDArray[Any]:
            return joined([segment.heads[name] for segment in segments])

        def feature(name: str) -> NDArray[Any]:
            return joined([segment.features[name] for segment in segments])

        self.manifest, self.segment_ids = manifest, [listed.id for listed in manifest.searched]
        self.first_rows = list(accumulate(map(len, segments), initial=0))
        """The number of each segment's first row, and then the number of rows."""
        states = head("state")
        self.alive: RowMask = latest_rows([segment.heads for segment in segments])[0] & (states != State.REMOVED)
        self.superseded: RowMask = states == State.SUPERSEDED
        self.ref_starts, self.lengths = head("ref_start"), head("length").astype(np.float64)
        self.memories, self.length = int(np.count_nonzero(self.alive)), int(self.lengths[self.alive].sum())
        self.threads, self.times, self.arrivals = feature("thread"), feature("time"), feature("arrival")
        self.dated: RowMask = feature("flags") & Flag.DATED.value > 0
        rows = np.arange(len(states))
        self.passage_rows = rows.repeat(joined([segment.passages_per_row() for segment in segments]))
        self.searched_statements = np.flatnonzero(joined([is_searched(segment.statements) for segment in segments]))
        statement_rows = rows.repeat(joined([segment.statements_per_row() for segment in segments]))
        self.statement_rows = statement_rows[self.searched_statements]
        self.statement_scales = joined([segment.statements["scale"] for segment in segments])[self.searched_statements]
        self.size = _BYTES_BESIDES + _BYTES_PER_ROW * len(rows)
        self.latest_filter: tuple[Filter, RowMask] | None = None
        """A filter, and the live rows that match it. One request asks with the same filter several times."""

    @cached_property
    def in_thread_order(self) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The live turns and dated notes, ordered by thread, time and arrival; and those three of each."""
        rows = np.flatnonzero(self.alive & ((self.threads != 0) | self.dated))
        rows = rows[np.lexsort((self.ref_starts[rows], self.arrivals[rows], self.times[rows], self.threads[rows]))]
        return rows, self.threads[rows], self.times[rows], self.arrivals[rows]
