"""Puts candidates in order. Pure, and the same for both back ends."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from memline.domain.ranking.candidates import Candidates
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.keywords import Scores
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.signals import MAX_ANCHORS, closeness_in_time, signals
from memline.domain.ranking.weights import WEIGHTS
from memline.domain.time import DAY

Mode = Literal["hybrid", "vector", "keyword"]


class Pool(NamedTuple):
    """The candidates to rank. Anchors are the promising turns whose neighbours were fetched too."""

    candidates: Candidates
    anchors: Collection[str]
    """The refs of those whose neighbouring turns are all among the candidates."""


@dataclass(frozen=True)
class Preferences:
    """How much a caller favours importance and recency. A weight of 0.1 is worth about 0.1 of cosine."""

    importance: float = 0
    recency: float = 0
    half_life_days: float = 30
    now: int = 0


class Ranked(NamedTuple):
    """A candidate with its score. `later` holds what was added after ranking, such as a reranker's part."""

    entry: IndexEntry
    score: float
    similarity: float | None
    row: int
    parts: Mapping[str, Scores]
    """What each signal adds to the score of the candidate in each row."""
    later: tuple[tuple[str, float], ...] = ()

    def plus(self, signal: str, part: float) -> "Ranked":
        return self._replace(score=round(self.score + part, 6), later=(*self.later, (signal, part)))

    def explained(self) -> dict[str, float]:
        parts = [*((name, float(values[self.row])) for name, values in self.parts.items()), *self.later]
        return {name: rounded for name, part in parts if (rounded := round(part, 6))}


def rough_score(candidates: Candidates) -> Scores:
    """Return a first score, from the cosine and the keyword match alone."""
    scores: Scores = np.nan_to_num(candidates.similarity) + 1.5 * candidates.matches.sum(axis=1)
    return scores


def choose_anchors(candidates: Candidates, parsed_query: ParsedQuery) -> list[IndexEntry]:
    """Return the turns that look best on their own, and so are worth seeing with their neighbours."""
    (turns,) = candidates.features["thread"].nonzero()
    if not len(turns):
        return []
    scores = rough_score(candidates) + 0.1 * candidates.author_named
    if parsed_query.periods:
        scores += 0.2 * closeness_in_time(candidates, parsed_query)
    return [candidates.entries[row] for row in turns[(-scores[turns]).argsort(kind="stable")[:MAX_ANCHORS]].tolist()]


def rank(pool: Pool, parsed_query: ParsedQuery, mode: Mode, preferences: Preferences) -> Iterator[Ranked]:
    """Yield the candidates that match the query at all, best first. Of two with equal scores, the newer comes first."""
    candidates = pool.candidates
    if not candidates.entries:
        return
    embedded, keywords = ~np.isnan(candidates.similarity), candidates.matches.sum(axis=1)
    if mode == "vector":
        parts, is_match = {"similarity": candidates.similarity}, embedded
    elif mode == "keyword":
        parts, is_match = {"keywords": keywords}, keywords > 0
    else:
        parts = {
            name: WEIGHTS[name] * values for name, values in signals(candidates, pool.anchors, parsed_query).items()
        }
        is_match = embedded | (keywords > 0)
    parts |= _preferred(candidates, preferences)
    scores = np.add.reduce(list(parts.values())).round(6)
    entries = candidates.entries
    order = np.lexsort(([-entry.sequence_number for entry in entries], -scores))
    for row in order[is_match[order]].tolist():
        similarity = candidates.similarity.item(row) if embedded[row] else None
        yield Ranked(entries[row], scores.item(row), similarity, row, parts)


def _preferred(candidates: Candidates, preferences: Preferences) -> dict[str, Scores]:
    parts = {}
    if preferences.importance:
        parts["importance"] = preferences.importance * candidates.features["importance"].astype(np.float64)
    if preferences.recency:
        days = np.abs(preferences.now - candidates.features["time"]) / DAY
        parts["recency"] = preferences.recency * 0.5 ** (days / preferences.half_life_days)
    return parts
