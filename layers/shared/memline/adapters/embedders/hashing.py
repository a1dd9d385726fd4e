"""Vectors from spelling alone: no download, no meaning. For offline use and tests."""

import hashlib
from collections.abc import Sequence

import numpy as np

from memline.domain.text.passages import split_by_estimate
from memline.domain.text.terms import words
from memline.domain.text.word_cache import cached_by_hash
from memline.domain.vectors import Vectors
from memline.ports.embedder import Purpose


@cached_by_hash
def _features(word: str) -> bytes:
    """Return the 56-bit hashes of the word and its trigrams, as big-endian 64-bit integers."""
    marked = f"<{word}>"
    pieces = [marked, *(marked[start : start + 3] for start in range(len(word)))]
    return b"".join(b"\0" + hashlib.blake2b(piece.encode(), digest_size=7).digest() for piece in pieces)


class HashingEmbedder:
    batch = 64
    inline_budget = 512

    def __init__(self, width: int = 384) -> None:
        self.name, self.width = f"hashing-{width}", width

    def split(self, text: str) -> list[str]:
        return split_by_estimate(text)

    def readable_share(self, text: str) -> float:
        return 1.0

    def word_vectors(self, passage: str, purpose: Purpose) -> None:
        return None

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        return np.array([self._vector(passage) for passage in passages], np.float32)

    def _vector(self, text: str) -> Vectors:
        hashes = np.frombuffer(b"".join(map(_features, words(text) or [text])), ">i8").astype(np.int64)
        # Weights differ a little, so that two features can never cancel to a zero vector.
        weights = np.where(hashes >> 55, 1.0, -1.0) * (1 + (hashes >> 32 & 0xFFFF) / 2**20)
        vector = np.bincount((hashes & 0xFFFFFFFF) % self.width, weights, self.width)
        return (vector / np.linalg.norm(vector)).astype(np.float32)
