"""Which candidates follow one another in a thread."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from memline.domain.ranking.candidates import Candidates, Mask
from memline.domain.ranking.keywords import Scores
from memline.domain.time import DAY

REACH = 2
"""How many turns on each side of an anchor are fetched as candidates."""

NOTES_APART = 7 * DAY
"""Memories with a date and no thread are neighbours only within this time."""

Rows = NDArray[np.intp]


class Turns:
    """Candidates are a sample of their threads, so two count as adjacent only near an anchor, where none is missing."""

    def __init__(self, candidates: Candidates, anchors: Collection[str]) -> None:
        features, count = candidates.features, len(candidates.entries)
        self.threaded: Mask = features["thread"] != 0
        self._order = order = np.lexsort((features["arrival"], features["time"], features["thread"]))
        thread = features["thread"][order]
        same = (thread[1:] == thread[:-1]) & self.threaded[order[1:]]
        self._starts = np.concatenate(([True], ~same)).nonzero()[0]
        self._group = np.concatenate(([0], (~same).cumsum()))
        anchored = (np.array([entry.ref in anchors for entry in candidates.entries]) & self.threaded)[order]
        touching = same & (anchored[1:] | anchored[:-1])
        linked = same & (np.convolve(touching, (1, 1, 1))[1:-1] > 0) if count > 1 else same
        # One row more than there are candidates stands for "none", and leads to itself.
        self._previous, self._next = np.full((2, count + 1), count)
        self._previous[order[1:][linked]], self._next[order[:-1][linked]] = order[:-1][linked], order[1:][linked]

    def shifted(self, values: Scores, *steps: int) -> list[Scores]:
        """Return, for each number of steps, the values of the turn that many after each one; 0 where there is none."""
        padded = np.concatenate((values, np.zeros((1, *values.shape[1:]))))
        found = []
        for step in steps:
            link = self._next if step > 0 else self._previous
            found.append(padded[(link if abs(step) == 1 else link[link])[:-1]])
        return found

    def best_of_thread(self, values: Scores) -> Scores:
        best = np.empty(len(values))
        best[self._order] = np.maximum.reduceat(values[self._order], self._starts)[self._group]
        return best
