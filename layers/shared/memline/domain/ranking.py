"""Puts candidates in order. Pure, and the same for both back ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from memline.domain.entry import Entry, Terms
from memline.domain.vectors import Vectors, cosines

Mode = Literal["hybrid", "vector", "keyword"]
Scores = NDArray[np.float64]

BM25_K1 = 1.2
BM25_B = 0.5
KEYWORD_WEIGHT = 1.5


@dataclass(frozen=True, eq=False)
class Probe:
    """What a query looks for."""

    terms: Terms
    vector: Vectors | None


@dataclass(frozen=True, eq=False)
class Statistics:
    """What keyword scores need to know about one space."""

    memories: int
    length: int
    """Terms in all its memories together."""
    frequencies: Scores
    """How many memories hold each of the probe's terms."""

    @classmethod
    def of(cls, entries: Sequence[Entry], terms: Terms) -> "Statistics":
        return cls(len(entries), sum(len(e.terms) for e in entries), (term_counts(entries, terms) > 0).sum(axis=0))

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
        return counts / (counts + BM25_K1 * (1 - BM25_B + BM25_B * relative))


@dataclass(frozen=True, slots=True)
class Ranked:
    entry: Entry
    score: float
    similarity: float | None


def term_counts(entries: Sequence[Entry], terms: Terms) -> Scores:
    """Return how often each entry (a row) holds each term (a column)."""
    if not entries or not len(terms):
        return np.zeros((len(entries), len(terms)))
    flat = np.concatenate([entry.terms for entry in entries])
    rows = np.repeat(np.arange(len(entries)), [len(entry.terms) for entry in entries])
    order = np.argsort(terms)
    columns = order[np.minimum(np.searchsorted(terms[order], flat), len(terms) - 1)]
    cells = (rows * len(terms) + columns)[terms[columns] == flat]
    return np.bincount(cells, minlength=len(entries) * len(terms)).reshape(len(entries), -1).astype(np.float64)


def similarities(entries: Sequence[Entry], vector: Vectors | None) -> Scores:
    """Return the cosine of each entry's best passage, or NaN where there is none."""
    best = np.full(len(entries), np.nan)
    passages = np.array([len(entry.vectors) for entry in entries], dtype=np.intp)
    if vector is not None and passages.any():
        rows = cosines(np.concatenate([entry.vectors for entry in entries if len(entry.vectors)]), vector)
        best[passages > 0] = np.maximum.reduceat(rows, (np.cumsum(passages) - passages)[passages > 0])
    return best


def keyword_scores(entries: Sequence[Entry], terms: Terms, statistics: Statistics) -> Scores:
    """Return BM25 as a share of what a text full of every term would get."""
    rarity = statistics.rarity() * (statistics.frequencies > 0)
    lengths = np.array([len(entry.terms) for entry in entries], dtype=np.float64)
    weights = statistics.saturation(term_counts(entries, terms), lengths[:, None])
    return weights @ rarity / max(float(rarity.sum()), 1e-9)


def rank(entries: Sequence[Entry], probe: Probe, statistics: Statistics, mode: Mode) -> list[Ranked]:
    """Return the entries that answer the probe at all, best first; of two equals, the newer."""
    similarity = similarities(entries, probe.vector)
    keyword = keyword_scores(entries, probe.terms, statistics)
    embedded = ~np.isnan(similarity)
    if mode == "vector":
        scores, answers = similarity, embedded
    elif mode == "keyword":
        scores, answers = keyword, keyword > 0
    else:
        typical = float(np.median(similarity[embedded])) if embedded.any() else 0.0
        scores = np.where(embedded, similarity, typical) + KEYWORD_WEIGHT * keyword
        answers = embedded | (keyword > 0)
    scores = np.round(scores, 6)
    order = np.lexsort((np.array([-entry.serial for entry in entries]), -scores))
    return [
        Ranked(entries[n], float(scores[n]), float(similarity[n]) if embedded[n] else None)
        for n in order[answers[order]].tolist()
    ]
