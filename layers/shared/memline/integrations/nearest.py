"""Queries for callers who treat Memline as a plain vector store, and so cannot be told that an answer is partial."""

import time
from typing import Any

from memline.client.clients import Client
from memline.domain.errors import UnavailableError
from memline.integrations.recall import noted
from memline.wire.queries import Hit

_PATIENCE_SECONDS = 60


def nearest(client: Client, space: str, text: str | None = None, **options: Any) -> list[tuple[Hit, float]]:
    """Return each hit with its cosine. After a large write, wait until the search covers it."""
    started = time.monotonic()
    while "backlog" in (result := client.query(space, text, **options)).degraded:
        if (waited := time.monotonic() - started) > _PATIENCE_SECONDS:
            raise UnavailableError(f"{result.pending:,} writes are not indexed yet; search again later", code="backlog")
        time.sleep(min(max(waited / 4, 0.1), 2))
    if "embedder" in result.degraded:
        raise UnavailableError("the embedder did not answer, so nothing can be compared", code="embedder_unavailable")
    if "reembedding" in result.degraded:
        raise UnavailableError("the space is being embedded again, so nothing can be compared", code="reembedding")
    # In a hybrid query, words can find a memory that the model refused.
    return [(hit, hit.similarity or 0.0) for hit in noted(result).hits]
