"""Blends a reranker's opinion into the scores of the best hits."""

import logging
from collections.abc import Sequence

import numpy as np

from memline.domain.entry import Entry
from memline.domain.errors import UnavailableError
from memline.domain.probe import readable
from memline.domain.ranking import Ranked
from memline.domain.vectors import Vectors
from memline.ports import Ports
from memline.ports.embedder import Embedder
from memline.service.records import searchable_text, with_author
from memline.service.search import Search
from memline.wire.memories import Memory

RERANKED = 30
"""The most hits that a reranker reads."""

_WEIGHT = 0.07
_CHARACTERS_READ = 2000

logger = logging.getLogger(__name__)


def rerank(
    ports: Ports, search: Search, query: str, vector: Vectors | None, ranked: Sequence[Ranked]
) -> list[Ranked] | None:
    """Return the hits in their new order, or None if there is no reranker that works."""
    head = ranked[:RERANKED]
    texts = []
    for hit in head:
        memory = search.memory(hit.entry)
        text = best_passage(ports.embedder, memory, hit.entry, vector) or memory.content
        texts.append(with_author(text, memory.author)[:_CHARACTERS_READ])
    try:
        if ports.reranker is None:
            raise UnavailableError("none is set; see MEMLINE_RERANKER")
        odds = np.array(ports.reranker.judge(readable(query)[:_CHARACTERS_READ], texts))
    except UnavailableError as error:
        logger.warning("The reranker did not answer: %s", error)
        return None
    # Nothing is taken away, so the hits that it has not read stay behind those that it has.
    gains = (_WEIGHT * (odds - odds.min())).tolist()
    blended = [hit.plus("rerank", gain) for hit, gain in zip(head, gains, strict=True)]
    return [*sorted(blended, key=lambda hit: -hit.score), *ranked[RERANKED:]]


def best_passage(embedder: Embedder, memory: Memory, entry: Entry, vector: Vectors | None) -> str | None:
    """Return the part of a long memory that is most like the query, if that is known."""
    if vector is None or len(entry.vectors) < 2:
        return None
    try:
        passages = embedder.split(searchable_text(memory))
    except UnavailableError:
        return None
    # Several passages of a very long text share one row.
    best = int((entry.vectors @ vector).argmax()) * -(-len(passages) // len(entry.vectors))
    text = passages[min(best, len(passages) - 1)]
    return text if best else text.removeprefix(with_author("", memory.author))
