"""The signals that rank candidates. docs/ranking.md describes each.

If a signal needs a thread, author, role or date, a memory without one gets the value of a typical good candidate.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from memline.domain.ranking.candidates import Candidates, Mask
from memline.domain.ranking.index_entry import Flag
from memline.domain.ranking.keywords import Scores
from memline.domain.ranking.meaning import meaning
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.turns import Turns
from memline.domain.time import DAY, HOUR

MAX_ANCHORS = 20
"""How many of the best turns by the rough score are anchors, whose neighbours join the candidates."""

MAX_NOTE_ANCHORS = 10
"""The same for memories that have a date and no thread."""

_FIRST_SCORE = {"similarity": 1, "distinctness": 0.6, "word_match": 0.5, "keywords": 1.3, "date": 0.5}
"""The weights by which the best notes are chosen, for `occasion`."""

_BEHIND_THE_BEST = 0.15
"""A note that matches this much worse than the best candidate says e times less about when things happened."""

_FEW_AT_ONE_INSTANT = 3

_EVERY_WORD = 0.99
"""The shares of all of a query's words add up to 1, but for rounding."""

_RELEVANT_FOR_ROLE, _RELEVANT_FOR_OCCASION = (0.2, 0.6), (0.1, 0.4)
"""Shares of the best match. Below the first, a candidate gains nothing by that signal; from the second, all."""


class Pool(NamedTuple):
    """The candidates to rank. Anchors are the promising ones whose neighbours were fetched too."""

    candidates: Candidates
    anchors: Collection[str]
    """The refs of those whose neighbours are all among the candidates."""
    shares: Scores
    """Each term's share of the query's rarity."""


class Signals(NamedTuple):
    values: dict[str, Scores]
    """For every candidate. A signal that is left out is the same for all."""
    lacking: dict[str, tuple[str, Mask]]
    """For a signal whose value some candidates were only given: what they lack, and which they are."""


def signals(pool: Pool, parsed_query: ParsedQuery) -> Signals:
    candidates = pool.candidates
    keywords = candidates.matches.sum(axis=1)
    # Between BM25 as it is, which says how much of the query was found, and BM25 as a share of the best.
    keyword_scale = 1 / max(float(keywords.max()), 1e-9) ** 0.5
    found, floor = meaning(candidates, parsed_query, pool.shares, keywords * keyword_scale)
    found["keywords"] = keywords * keyword_scale + _identifiers_found(pool, parsed_query) / 2
    match = np.maximum(found["similarity"], 0) + keywords
    known, relevance = _MissingValues(match), _relevance(pool, parsed_query, keywords)

    if candidates.author_named.any():
        found |= known.only("author", candidates.features["author_terms"] > 0, author=candidates.author_named)
    dated = candidates.flagged(Flag.DATED)
    if parsed_query.periods and dated.any():
        found |= known.only("date", dated, date=closeness_in_time(candidates, parsed_query))
    notes = candidates.dated_notes()
    if parsed_query.asks_when:
        found["tells_time"] = (candidates.flagged(Flag.TELLS_TIME) | notes).astype(np.float64)
    if not parsed_query.asks_assistant and (answers := candidates.flagged(Flag.BY_MACHINE)).any():
        found["role"] = ~answers * np.interp(relevance, _RELEVANT_FOR_ROLE, (0, 1))
    if np.count_nonzero(notes) > 1:
        first_score = np.add.reduce([weight * found[name] for name, weight in _FIRST_SCORE.items() if name in found])
        standing = np.exp((first_score - first_score.max()) / _BEHIND_THE_BEST)
        occasion = known.only("occasion", notes, occasion=_same_occasion(candidates, notes, standing))["occasion"]
        occasion *= np.interp(relevance, _RELEVANT_FOR_OCCASION, (0, 1))
        # The best candidate gets the highest value wherever it lies, so that a crowd of worse ones cannot overtake it.
        found["occasion"] = np.maximum(occasion, occasion.max() * standing)
    if pool.anchors and candidates.features["thread"].any():
        turns = Turns(candidates, pool.anchors)
        found["thread"] = turns.best_of_thread(match) - match
        found |= known.only(
            "thread",
            turns.threaded,
            nearby_keywords=(_window(turns, candidates.matches) - keywords) * keyword_scale,
            answers_question=turns.shifted(match * candidates.flagged(Flag.ASKS), -1)[0],
            length=_relative_length(candidates.lengths, known.good),
        )
    # The same for all, so it changes no order. Without it, a lone memory would score 0.
    return Signals(found | {"similarity": found["similarity"] + floor}, known.lacking)


def closeness_in_time(candidates: Candidates, parsed_query: ParsedQuery) -> Scores:
    """Return 1 within a named period, fading slowly after it, when people still tell of it, and quickly before it."""
    times = candidates.features["time"]
    away = [
        np.maximum((times - period.end) / (5 * DAY), (period.start - times) / DAY) for period in parsed_query.periods
    ]
    closeness: Scores = np.exp(-np.maximum(np.minimum.reduce(away), 0)) * candidates.flagged(Flag.DATED)
    return closeness


class _MissingValues:
    """Fills in a signal for candidates that lack its input, with the mean of the good candidates that have it."""

    def __init__(self, match: Scores) -> None:
        self.good: Mask = np.zeros(len(match), np.bool_)
        self.good[(-match).argsort()[:MAX_ANCHORS]] = True
        self.lacking: dict[str, tuple[str, Mask]] = {}

    def only(self, needed: str, has: Mask, **signals: Scores | Mask) -> dict[str, Scores]:
        """Replace the values of the candidates that lack what these signals need."""
        if has.all():
            return {name: values.astype(np.float64) for name, values in signals.items()}
        self.lacking |= dict.fromkeys(signals, (needed, ~has))
        typical = has & self.good if (has & self.good).any() else has
        return {name: np.where(has, values, values[typical].mean()) for name, values in signals.items()}


def _relevance(pool: Pool, parsed_query: ParsedQuery, keywords: Scores) -> Scores:
    """Return about 0 for what has nothing to do with the query, however few the candidates are, and 1 for the best.

    One that has all of the query's words gets 1 too, although a long text may score little for them.
    """
    match = parsed_query.trust * pool.candidates.similarity_or_zero() + keywords
    has_every_word = np.vecdot(pool.candidates.matches > 0, pool.shares) > _EVERY_WORD
    relevance: Scores = np.maximum(match / max(float(match.max()), 1e-9), has_every_word)
    return relevance


def _identifiers_found(pool: Pool, parsed_query: ParsedQuery) -> Scores:
    """Return the share of the query that is identifiers which each has whole. A model sees only their parts."""
    is_identifier = [keyword.is_identifier for keyword in parsed_query.keywords for _ in keyword.terms]
    columns = np.flatnonzero(is_identifier)
    shares: Scores = np.vecdot(pool.candidates.matches[:, columns] > 0, pool.shares[columns])
    return shares


def _same_occasion(candidates: Candidates, notes: Mask, standing: Scores) -> Scores:
    """Return how close in time each is to the notes among the best candidates: by days, and more so by hours."""
    best = (-standing).argsort(kind="stable")[:MAX_NOTE_ANCHORS]
    times = candidates.features["time"]
    apart = np.abs(times[:, None] - times[best])
    closeness = (2 * np.exp(-apart / (3 * DAY)) + np.exp(-apart / HOUR)) / 3
    # An instant that many notes share is when they were filed, and says little about any of them.
    telling = notes[best] / np.maximum(np.count_nonzero(apart[notes] == 0, axis=0) / _FEW_AT_ONE_INSTANT, 1)
    weighted: Scores = np.vecdot(closeness, telling * standing[best] / standing[best].sum())
    return weighted


def _window(turns: Turns, matches: Scores) -> Scores:
    """Return BM25 with each term taken from the turn nearby that matches it best."""
    previous, following, earlier, later = turns.shifted(matches, -1, 1, -2, 2)
    farther = np.maximum(0.7 * np.maximum(following, earlier), 0.5 * later)
    window: Scores = np.maximum(np.maximum(matches, previous), farther).sum(axis=1)
    return window


def _relative_length(lengths: Scores, good: Mask) -> Scores:
    size = np.log1p(lengths)
    relative: Scores = (size - size[good].mean()).clip(-1, 1)
    return relative
