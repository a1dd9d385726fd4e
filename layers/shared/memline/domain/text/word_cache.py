"""Caches what is computed from a word, without keeping the word."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MOST_WORDS = 65536
_LONGEST_WORD = 32


def cached_by_hash(compute: Callable[[str], T], longest: int = _LONGEST_WORD) -> Callable[[str], T]:
    """Keep results under the word's 64-bit hash, so that no forgotten text stays. It needs no lock."""
    results: dict[int, T] = {}

    def cached(word: str) -> T:
        if (result := results.get(hash(word))) is None:
            result = compute(word)
            if len(results) >= _MOST_WORDS:
                results.clear()
            if len(word) <= longest:
                results[hash(word)] = result
        return result

    return cached
