"""Blends a reranker's opinion into the first scores."""

from collections.abc import Sequence

import numpy as np

from memline.domain.ranking.keywords import Scores
from memline.domain.ranking.order import Ranked
from memline.domain.ranking.weights import RERANK_WEIGHTS

RERANKED = 50
"""The most hits that a reranker reads."""

_OWN_TEXT = ("similarity", "distinctness", "keywords", "word_match")
"""The signals that a reranker also judges, and of whose weight it therefore takes over a part."""


def ingredients(hits: Sequence[Ranked], odds: Sequence[float]) -> dict[str, Scores]:
    """Return the two inputs of the blend for each hit: the reranker's odds, and its score from `_OWN_TEXT`."""
    own = [sum(hit.parts[name][hit.row] for name in _OWN_TEXT if name in hit.parts) for hit in hits]
    return {"odds": np.array(odds), "own_text": np.array(own)}


def blend(ranked: Sequence[Ranked], odds: Sequence[float]) -> list[Ranked]:
    """Reorder the first hits, which the odds are for. None loses score, so the rest stay behind them."""
    read, rest = ranked[: len(odds)], ranked[len(odds) :]
    gains = np.add.reduce([RERANK_WEIGHTS[name] * values for name, values in ingredients(read, odds).items()])
    blended = [hit.plus("rerank", gain) for hit, gain in zip(read, (gains - gains.min()).tolist(), strict=True)]
    return [*sorted(blended, key=lambda hit: -hit.score), *rest]
