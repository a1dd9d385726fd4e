"""BM25, over one query's terms and the statistics of the spaces that it asks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from memline.domain.ranking.index_entry import IndexEntry, Terms
from memline.domain.text.query_keywords import Keyword

Scores = NDArray[np.float64]

_K1 = 1.2
_B = 0.5
_ENDINGS = 2**12
_OTHER_FORM = 0.9
"""What a word is worth if only its stem matches."""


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
        return self._rarity(self.frequencies)

    def _rarity(self, frequencies: Scores) -> Scores:
        return np.log1p((np.maximum(self.memories - frequencies, 0) + 0.5) / (frequencies + 0.5))

    def worth(self, keywords: Sequence[Keyword]) -> tuple[Scores, NDArray[np.intp]]:
        """Return each term's rarity times its weight, and the place of each keyword's first term.

        The terms of one keyword are all as rare as the commonest of them.
        """
        if not keywords:
            return self.rarity(), np.arange(len(self.frequencies))
        terms = [term for keyword in keywords for term in keyword.terms]
        present = set(compress(terms, self.frequencies.tolist()))
        sizes = np.array([len(keyword.terms) for keyword in keywords])
        firsts = sizes.cumsum() - sizes
        weights = [_weight(keyword, present) for keyword in keywords]
        each = self._rarity(np.maximum.reduceat(self.frequencies, firsts)) * weights
        worth = _OTHER_FORM * each.repeat(sizes)
        worth[firsts] = each
        return worth, firsts

    def shares(self, keywords: Sequence[Keyword]) -> Scores:
        """Return each keyword's share of the query's worth, in the place of its first term."""
        worth, firsts = self.worth(keywords)
        shares = np.zeros(len(worth))
        shares[firsts] = worth[firsts] / max(float(worth[firsts].sum()), 1e-9)
        return shares

    def matches(self, counts: Scores, lengths: Scores, keywords: Sequence[Keyword]) -> Scores:
        """Return each text's BM25 for each keyword, as a share of what a text full of every keyword would get.

        There is a column for each term, and a keyword's best match is in that of its first.
        """
        worth, firsts = self.worth(keywords)
        found = self.saturation(counts, lengths[:, None]) * (worth / max(float(worth[firsts].sum()), 1e-9))
        if len(firsts) == len(worth):
            return found
        best = np.zeros(found.shape)
        best[:, firsts] = np.maximum.reduceat(found, firsts, axis=1)
        return best

    def saturation(self, counts: Scores, lengths: Scores) -> Scores:
        """BM25's weight for a term that occurs `counts` times in texts of these lengths."""
        relative = lengths * (self.memories / max(self.length, 1))
        return counts / (counts + _K1 * (1 - _B + _B * relative))


def _weight(keyword: Keyword, present: set[int]) -> float:
    if keyword.optional and keyword.terms[0] not in present:
        return 0
    return keyword.weight if present.isdisjoint(keyword.wholes) else keyword.weight_as_part


def occurrences(entries: Sequence[IndexEntry], terms: Terms) -> tuple[Scores, Scores, Scores]:
    """Return how often each entry (a row) holds each term (a column), where it first holds any, and its length."""
    texts = [entry.terms for entry in entries]
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    first = np.full(len(texts), np.inf)
    if not texts or not len(terms):
        return np.zeros((len(texts), len(terms))), first, lengths.astype(np.float64)
    arrays = [array for entry in entries for array in (entry.terms, entry.variants)]
    sizes = lengths + np.fromiter(map(len, arrays[1::2]), np.intp, len(texts))
    flat, order, ends = np.concatenate(arrays), terms.argsort(), sizes.cumsum()
    # Terms are hashes, so their last bits rule out most of those that the query lacks, and quicker than a search.
    wanted_ending = np.zeros(_ENDINGS, np.bool_)
    wanted_ending[terms.view(np.int64) & (_ENDINGS - 1)] = True
    (places,) = wanted_ending.take(flat.view(np.int64) & (_ENDINGS - 1)).nonzero()
    columns = order.take(terms[order].searchsorted(flat[places]), mode="clip")
    is_wanted = terms[columns] == flat[places]
    places, columns = places[is_wanted], columns[is_wanted]
    rows = ends.searchsorted(places, side="right")
    np.minimum.at(first, rows, places - (ends - sizes)[rows])
    counts = np.bincount(rows * len(terms) + columns, minlength=len(texts) * len(terms))
    return counts.reshape(len(texts), -1).astype(np.float64), first, lengths.astype(np.float64)
