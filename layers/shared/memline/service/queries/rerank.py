"""Asks a reranker about the best hits."""

import logging
from collections.abc import Sequence

from memline.domain.errors import UnavailableError
from memline.domain.memory import Memory, searchable_text, with_author
from memline.domain.ranking.blend import RERANKED
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.order import Ranked
from memline.domain.ranking.parsed_query import readable
from memline.domain.vectors import Vectors
from memline.ports import Ports
from memline.ports.embedder import Embedder
from memline.service.queries.search import SpaceSearch

_CHARACTERS_READ = 2000

logger = logging.getLogger(__name__)


def rerank_odds(
    ports: Ports, search: SpaceSearch, query: str, vector: Vectors | None, ranked: Sequence[Ranked]
) -> list[float] | None:
    """Return the odds for the first hits, or None if there is no reranker that works."""
    texts = []
    for hit in ranked[:RERANKED]:
        memory = search.memory(hit.entry)
        text = best_passage(ports.embedder, memory, hit.entry, vector) or memory.content
        texts.append(with_author(text, memory.author)[:_CHARACTERS_READ])
    try:
        if ports.reranker is None:
            raise UnavailableError("none is set; see MEMLINE_RERANKER")
        return ports.reranker.judge(readable(query)[:_CHARACTERS_READ], texts)
    except UnavailableError as error:
        logger.warning("The reranker did not answer: %s", error)
        return None


def best_passage(embedder: Embedder, memory: Memory, entry: IndexEntry, vector: Vectors | None) -> str | None:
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
