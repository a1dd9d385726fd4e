"""Maximal marginal relevance: trades how well a hit matches against how much it repeats earlier ones."""

from collections.abc import Sequence

import numpy as np

from memline.domain.ranking.candidates import compare
from memline.domain.ranking.order import Ranked
from memline.domain.vectors import unit


def diversify(ranked: Sequence[Ranked], k: int, relevance_weight: float) -> list[Ranked]:
    """Choose `k` of the ranked hits. A weight of 1 keeps their order; 0 seeks only difference."""
    if not ranked:
        return []
    entries = [hit.entry for hit in ranked]
    relevance = np.array([hit.score for hit in ranked])
    relevance /= max(1.0, float(relevance.max()))  # Hybrid scores can pass 1, and are compared with cosines.
    repetition = np.full(len(ranked), np.nan)
    chosen = [0]
    while len(chosen) < min(k, len(ranked)):
        if len(vectors := entries[chosen[-1]].vectors):
            repetition = np.fmax(repetition, compare(entries, unit(vectors.mean(axis=0)))[0])
        gain = relevance_weight * relevance - (1 - relevance_weight) * np.nan_to_num(repetition)
        gain[chosen] = -np.inf
        chosen.append(int(gain.argmax()))
    return [ranked[n] for n in chosen]
