"""The signals that rank candidates. docs/ranking.md describes each.

If a signal needs a thread, author, role or date, a memory without one gets the value of a typical good candidate.
"""

from collections.abc import Collection

import numpy as np

from memline.domain.ranking.candidates import Candidates, Mask
from memline.domain.ranking.index_entry import Flag
from memline.domain.ranking.keywords import Scores
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.turns import Turns
from memline.domain.time import DAY

CANDIDATES_PER_SEARCH = 50
"""How many candidates are asked of the index by vector, and again by keyword.

The same number of nearest candidates sets the scale for similarity.
"""

MAX_ANCHORS = 20
"""How many of the best turns by the rough score are anchors, whose neighbours join the candidates."""

_USUAL_COSINE = 0.4
"""The typical cosine between two candidates, with the default model."""


def signals(candidates: Candidates, anchors: Collection[str], parsed_query: ParsedQuery) -> dict[str, Scores]:
    """Return each signal's value for every candidate. One that is left out is the same for all."""
    found, floor = _meaning(candidates)
    keywords = candidates.matches.sum(axis=1)
    # Between BM25 as it is, which says how much of the query was found, and BM25 as a share of the best.
    keyword_scale = 1 / max(float(keywords.max()), 1e-9) ** 0.5
    found["keywords"] = keywords * keyword_scale
    match = np.maximum(found["similarity"], 0) + keywords
    known = _MissingValues(match)

    if candidates.author_named.any():
        found["author"] = known.only(candidates.features["author_terms"] > 0, candidates.author_named)
    if parsed_query.periods and (dated := candidates.flagged(Flag.DATED)).any():
        found["date"] = known.only(dated, closeness_in_time(candidates, parsed_query))
    if parsed_query.asks_when:
        found["tells_time"] = candidates.flagged(Flag.TELLS_TIME).astype(np.float64)
    if not parsed_query.asks_assistant and (answers := candidates.flagged(Flag.BY_MACHINE)).any():
        found["role"] = -answers.astype(np.float64)
        found["role_similarity"] = ~answers * found["similarity"]
    if anchors:
        turns = Turns(candidates, anchors)
        found["thread"] = turns.best_of_thread(match) - match
        in_threads = {
            "nearby_keywords": (_window(turns, candidates.matches) - keywords) * keyword_scale,
            "answers_question": turns.shifted(match * candidates.flagged(Flag.ASKS), -1)[0],
            "opens_thread": turns.opens_thread(),
            "first_person": candidates.flagged(Flag.FIRST_PERSON),
            "length": _relative_length(candidates.lengths, known.good),
        }
        found |= {name: known.only(turns.threaded, values) for name, values in in_threads.items()}
    # The same for all, so it changes no order. Without it, a lone memory would score 0.
    return found | {"similarity": found["similarity"] + floor}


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

    def only(self, has: Mask, values: Scores | Mask) -> Scores:
        """Replace the values of the candidates that lack what a signal needs."""
        if has.all():
            return values.astype(np.float64)
        typical = has & self.good
        return np.where(has, values, values[typical if typical.any() else has].mean())


def _meaning(candidates: Candidates) -> tuple[dict[str, Scores], float]:
    """Return the vector signals, and the floor from which similarity is counted: that of the last of the nearest."""
    similarity = candidates.similarity
    missing = np.isnan(similarity)
    nearest = (-similarity).argsort()[: min(CANDIDATES_PER_SEARCH, len(similarity) - int(missing.sum()))]
    if not (count := len(nearest)):
        return {"similarity": np.zeros(len(similarity))}, 0
    total = candidates.vectors[nearest].sum(axis=0)
    usual = (float(total @ total) - count + _USUAL_COSINE * CANDIDATES_PER_SEARCH) / (
        count * (count - 1) + CANDIDATES_PER_SEARCH
    )
    # Some models put every text close to every other, and their small differences count for as much as large ones.
    scale = (1 - _USUAL_COSINE) / max(1 - usual, 0.15)
    own = np.zeros(len(similarity))
    own[nearest] = 1
    found = {
        "similarity": similarity - similarity[nearest[-1]],
        "first_passage": candidates.first_passage - similarity,
        # Among few memories this fades, as being unlike the others says nothing there.
        "distinctness": (usual * (count - own) - (candidates.vectors @ total - own)) / CANDIDATES_PER_SEARCH,
    }
    if missing.any():
        for values in found.values():
            values[missing] = np.median(values[nearest])
    return {name: values * scale for name, values in found.items()}, float(similarity[nearest[-1]]) * scale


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
