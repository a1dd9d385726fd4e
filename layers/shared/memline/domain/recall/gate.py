"""Decides for a request as a whole whether any memory is about it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memline.domain.ranking.candidates import Candidates
from memline.domain.ranking.keywords import Statistics
from memline.domain.ranking.order import Ranked
from memline.domain.recall.request import ParsedRequest, is_pleasantry
from memline.domain.recall.standing import Statements

_GENERAL = (0.15, 0.6, 0.95)
"""Chances that a request asks for general knowledge. The next two give the cosine that is needed at each."""
_NEEDED_AMONG_FEW = np.array((0.08, 0.18, 0.27))
_RISE_PER_TENFOLD = np.array((0.015, 0.05, 0.06))
"""The more memories there are, the closer the nearest comes by chance."""

_MOST_MEMORIES = 2000
"""A right answer comes no closer in a larger space, so the gate rises no further."""

_ENOUGH_KEYWORDS = 0.85
_LEAST_TRUST = 0.5
"""Below this the model cannot read the request, and keywords alone decide."""


@dataclass(frozen=True)
class Evidence:
    """The best that any match or statement has to show."""

    similarity: float | None
    """None where there are no vectors to compare."""
    bearing: float
    keywords: float
    """The share of the request's words, weighted by rarity, that one memory has."""
    author_named: bool
    memories: int
    """How many the spaces hold."""

    @classmethod
    def of(
        cls,
        matches: Sequence[Ranked],
        candidates: Candidates,
        statistics: Statistics,
        statements: Statements,
        asked: ParsedRequest,
    ) -> "Evidence":
        rows, shares = [hit.row for hit in matches], statistics.shares(asked.query.keywords)
        cosines = [hit.similarity for hit in matches if hit.similarity is not None] + statements.similarity.tolist()
        keywords = np.vecdot(candidates.matches[rows] > 0, shares).max(initial=0)
        bearing, named = statements.bearing.max(initial=0), candidates.author_named[rows].any()
        return cls(max(cosines, default=None), float(bearing), float(keywords), bool(named), statistics.memories)


def is_open(evidence: Evidence, asked: ParsedRequest, gate: bool | float) -> bool:
    """`gate` is True to judge by the request and the space, False to let all pass, or the least cosine that does."""
    if gate is False:
        return True
    if gate is True and is_pleasantry(asked.text):
        return False
    if evidence.similarity is None or (gate is True and asked.query.trust < _LEAST_TRUST):
        return evidence.keywords > 0
    if gate is not True:
        return evidence.similarity >= gate
    if evidence.author_named or evidence.keywords >= _ENOUGH_KEYWORDS:
        return True
    general, tenfolds = asked.intent.general, math.log10(min(max(evidence.memories, 1), _MOST_MEMORIES))
    needed = np.interp(general, _GENERAL, _NEEDED_AMONG_FEW + _RISE_PER_TENFOLD * tenfolds)
    return bool(max(asked.above_baseline(evidence.similarity), evidence.bearing * (1 - general)) >= needed)
