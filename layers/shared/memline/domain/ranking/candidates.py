"""The candidates of a query, each measured against the parsed query by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memline.domain.ranking.index_entry import FEATURES, Flag, IndexEntry
from memline.domain.ranking.keywords import Scores, Statistics, occurrences
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.vectors import Vectors, cosines

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every array has a row for each entry."""

    entries: list[IndexEntry]
    features: NDArray[Any]
    similarity: Scores
    """The cosine of the best passage, or NaN where there is none."""
    first_passage: Scores
    """The cosine of the first passage."""
    vectors: Vectors
    """The vector of the first passage, or zeros."""
    matches: Scores
    """A column for each term: its BM25, as a share of what a text full of every term would get."""
    lengths: Scores
    author_named: Mask

    @classmethod
    def measure(cls, entries: Sequence[IndexEntry], parsed_query: ParsedQuery, statistics: Statistics) -> "Candidates":
        features = np.frombuffer(b"".join([entry.packed_features for entry in entries]), FEATURES)
        counts, first, lengths = occurrences(entries, parsed_query.terms)
        matches = statistics.matches(counts, lengths, parsed_query.keywords)
        by_vector = compare(entries, parsed_query.vector)
        return cls(list(entries), features, *by_vector, matches, lengths, first < features["author_terms"])

    def __add__(self, other: "Candidates") -> "Candidates":
        arrays = (np.concatenate((getattr(self, f.name), getattr(other, f.name))) for f in fields(self)[1:])
        return Candidates(self.entries + other.entries, *arrays)

    def similarity_or_zero(self) -> Scores:
        return np.where(np.isnan(self.similarity), 0, self.similarity)

    def flagged(self, flag: Flag) -> Mask:
        mask: Mask = self.features["flags"] & flag.value > 0
        return mask

    def dated_notes(self) -> Mask:
        """Return which have a date and no thread."""
        mask: Mask = self.flagged(Flag.DATED) & (self.features["thread"] == 0)
        return mask


def compare(entries: Sequence[IndexEntry], vector: Vectors | None) -> tuple[Scores, Scores, Vectors]:
    """Return the cosines of each entry's best and first passage, and that first passage."""
    best, first_passage = np.full((2, len(entries)), np.nan)
    if vector is None or not entries:
        return best, first_passage, np.zeros((len(entries), 0 if vector is None else len(vector)), np.float32)
    texts = [entry.vectors for entry in entries]
    passages = np.fromiter(map(len, texts), np.intp, len(texts))
    rows, embedded = np.concatenate(texts), passages > 0
    found, starts = cosines(rows, vector), (passages.cumsum() - passages)[embedded]
    if len(rows) == len(starts) == len(entries):
        return found, found, rows
    firsts = np.zeros((len(entries), len(vector)), np.float32)
    if len(rows):
        best[embedded], first_passage[embedded] = np.maximum.reduceat(found, starts), found[starts]
        firsts[embedded] = rows[starts]
    return best, first_passage, firsts
