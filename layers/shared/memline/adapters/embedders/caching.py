"""Wraps any embedder with batching, a bounded cache, retries with backoff, and a check of its answers."""

import random
import threading
import time
from collections.abc import Callable, Sequence

import numpy as np
from cachetools import LRUCache

from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError, UnavailableError
from memline.domain.limits import MIB
from memline.domain.vectors import Vectors, check_vector
from memline.ports.embedder import Embedder, EmbeddingRefusedError, OutOfTimeError, Purpose

_CACHE_BYTES = 16 * MIB
_PAUSES = (0.2, 0.6)
"""Short, because a query may be waiting. The indexer comes back later by itself."""


class EmbedderSetupError(UnavailableError):
    """The model cannot work until someone fixes a setting, so trying again at once is pointless."""

    default_code = "embedder_unavailable"


class CachingRetryingEmbedder:
    def __init__(
        self, model: Embedder, *, cache_bytes: int = _CACHE_BYTES, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self.name, self.width, self.batch, self.inline_budget = (
            model.name,
            model.width,
            model.batch,
            model.inline_budget,
        )
        self.split, self.readable_share, self.word_vectors = model.split, model.readable_share, model.word_vectors
        self._model, self._sleep = model, sleep
        self._cache: LRUCache[str, Vectors] = LRUCache(max(cache_bytes // (4 * model.width), 1))
        """By the text's hash, so that no forgotten text stays in memory."""
        self._lock = threading.Lock()

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        keys = [digest(purpose, passage) for passage in passages]
        found: dict[str, Vectors] = {}
        batch: dict[str, str] = {}
        for position, (key, passage) in enumerate(zip(keys, passages, strict=True)):
            # Looked up as late as possible: a query and the indexer often want the same passages at once.
            if key not in found and (cached := self._recall(key)) is not None:
                found[key] = cached
            elif key not in found:
                batch[key] = passage
            if batch and (len(batch) == self.batch or position == len(keys) - 1):
                found |= self._remember(dict(zip(batch, self._call(list(batch.values()), purpose), strict=True)))
                batch = {}
        return np.array([found[key] for key in keys], np.float32).reshape(len(keys), self.width)

    def _recall(self, key: str) -> Vectors | None:
        with self._lock:
            return self._cache.get(key)

    def _remember(self, vectors: dict[str, Vectors]) -> dict[str, Vectors]:
        with self._lock:
            self._cache.update(vectors)
        return vectors

    def _call(self, passages: list[str], purpose: Purpose) -> list[Vectors]:
        for pause in _PAUSES:
            try:
                return self._checked(self._model.embed(passages, purpose), len(passages))
            except (EmbedderSetupError, OutOfTimeError):
                raise
            except UnavailableError:
                self._sleep(random.uniform(pause / 2, pause))
        return self._checked(self._model.embed(passages, purpose), len(passages))

    def _checked(self, rows: Vectors, count: int) -> list[Vectors]:
        if rows.shape != (count, self.width):
            raise EmbedderSetupError(f"{self.name} returned vectors of shape {rows.shape}, not {(count, self.width)}")
        try:
            return [check_vector(row).copy() for row in rows]
        except InvalidInputError:
            raise EmbeddingRefusedError(f"{self.name} gives this text a zero or non-finite vector") from None
