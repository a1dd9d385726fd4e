"""BM25, over one query's terms and the statistics of the spaces that it asks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memline.domain.ranking.index_entry import IndexEntry, Terms

Scores = NDArray[np.float64]

_K1 = 1.2
_B = 0.5


@dataclass(frozen=True, eq=False)
class Statistics:
    """What BM25 needs to know of the searched spaces as a whole, for one query."""

    memories: int
    length: int
    """Terms in all the memories together."""
    frequencies: Scores
    """How many memories hold each of the query's terms."""

    @classmethod
    def of(cls, entries: Sequence[IndexEntry], terms: Terms) -> "Statistics":
        counts, _, lengths = occurrences(entries, terms)
        return cls(len(entries), int(lengths.sum()), (counts > 0).sum(axis=0))

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.memories + other.memories, self.length + other.length, self.frequencies + other.frequencies
        )

    def __sub__(self, other: "Statistics") -> "Statistics":
        return self + Statistics(-other.memories, -other.length, -other.frequencies)

    def rarity(self) -> Scores:
        return np.log1p((np.maximum(self.memories - self.frequencies, 0) + 0.5) / (self.frequencies + 0.5))

    def saturation(self, counts: Scores, lengths: Scores) -> Scores:
        """BM25's weight for a term that occurs `counts` times in texts of these lengths."""
        relative = lengths * (self.memories / max(self.length, 1))
        return counts / (counts + _K1 * (1 - _B + _B * relative))


def occurrences(entries: Sequence[IndexEntry], terms: Terms) -> tuple[Scores, Scores, Scores]:
    """Return how often each entry (a row) holds each term (a column), where it first holds any, and its length."""
    texts = [entry.terms for entry in entries]
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    first = np.full(len(texts), np.inf)
    if not texts or not len(terms):
        return np.zeros((len(texts), len(terms))), first, lengths.astype(np.float64)
    flat, order, ends = np.concatenate(texts), terms.argsort(), lengths.cumsum()
    columns = order.take(terms[order].searchsorted(flat), mode="clip")
    (places,) = (terms[columns] == flat).nonzero()
    rows = ends.searchsorted(places, side="right")
    np.minimum.at(first, rows, places - (ends - lengths)[rows])
    counts = np.bincount(rows * len(terms) + columns[places], minlength=len(texts) * len(terms))
    return counts.reshape(len(texts), -1).astype(np.float64), first, lengths.astype(np.float64)
