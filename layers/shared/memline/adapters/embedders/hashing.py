"""Vectors from spelling alone: no download, no meaning. For offline use and tests."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from memline.domain.passages import split_by_estimate
from memline.domain.terms import words
from memline.domain.vectors import Vectors
from memline.ports.embedder import Purpose


@lru_cache(maxsize=65536)
def _features(word: str) -> tuple[int, ...]:
    pieces = [f"<{word}>", *(f"<{word}>"[start : start + 3] for start in range(len(word)))]
    return tuple(int.from_bytes(hashlib.blake2b(piece.encode(), digest_size=7).digest()) for piece in pieces)


class HashingEmbedder:
    batch = 64
    on_the_spot = 512

    def __init__(self, width: int = 384) -> None:
        self.name, self.width = f"hashing-{width}", width

    def split(self, text: str) -> list[str]:
        return split_by_estimate(text)

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        return np.array([self._vector(passage) for passage in passages], np.float32)

    def _vector(self, text: str) -> Vectors:
        hashes = np.array([feature for word in words(text) or [text] for feature in _features(word)], np.int64)
        # Weights differ a little, so that two features can never cancel to a zero vector.
        weights = np.where(hashes >> 55, 1.0, -1.0) * (1 + (hashes >> 32 & 0xFFFF) / 2**20)
        vector = np.bincount((hashes & 0xFFFFFFFF) % self.width, weights, self.width)
        return (vector / np.linalg.norm(vector)).astype(np.float32)
