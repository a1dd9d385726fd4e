"""Late interaction: each word of a query is compared with the word of a memory that is nearest to it in meaning.

A sentence model gives every token a vector before it averages them. A memory keeps one for each of its first words, as
one bit for each number.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memline.domain.ranking.index_entry import Terms
from memline.domain.ranking.keywords import Scores
from memline.domain.text.languages import function_words
from memline.domain.text.terms import is_unspaced, term, words
from memline.domain.vectors import Vectors

MOST_WORDS = 64
"""Of one memory. With the default model they take 3 KB."""

_BY_CHANCE = 0.035
"""How much closer the nearest word comes by chance, each time that a memory has e times as many."""

Bits = NDArray[np.uint64]


class WordVectors(NamedTuple):
    """The distinct words of a passage that are no function words, in order. It holds no text."""

    terms: Terms
    vectors: Vectors
    """For each word, the sum of its tokens' vectors."""

    @classmethod
    def of(cls, text: str, spans: Iterable[tuple[int, int]], token_vectors: Vectors) -> "WordVectors":
        """`spans` says where each token is in the text. An empty span leaves its token out."""
        idle = function_words(text)
        tokens_by_term: dict[int, list[int]] = {}
        for start, end, tokens in _words(text, spans):
            piece = text[start:end]
            word = piece.lower() if piece.isascii() and piece.isalpha() else max(words(piece), key=len, default=None)
            if word and word not in idle:
                tokens_by_term.setdefault(term(word), []).extend(tokens)
        sums = token_vectors[[tokens[0] for tokens in tokens_by_term.values()]].astype(np.float32, copy=False)
        for row, (_, *more) in enumerate(tokens_by_term.values()):
            for token in more:
                sums[row] += token_vectors[token]
        return cls(np.fromiter(tokens_by_term, np.uint64), sums)


def _words(text: str, spans: Iterable[tuple[int, int]]) -> list[tuple[int, int, list[int]]]:
    """Join the tokens that continue a word. In a script without spaces, each token is a word."""
    found: list[tuple[int, int, list[int]]] = []
    for token, (start, end) in enumerate(spans):
        if start == end:
            continue
        continues = found and found[-1][1] == start and text[start - 1 : start + 1].isalnum()
        if continues and not is_unspaced(text[start]):
            first, _, tokens = found.pop()
            found.append((first, end, [*tokens, token]))
        else:
            found.append((start, end, [token]))
    return found


def packed_words(passages: Iterable[WordVectors]) -> bytes:
    """Return the bits of a memory's first `MOST_WORDS` words. Passages that are not needed for that are not read."""
    by_term: dict[int, Vectors] = {}
    for passage in passages:
        for word, vector in zip(passage.terms.tolist(), passage.vectors, strict=True):
            by_term.setdefault(word, vector)
        if len(by_term) >= MOST_WORDS:
            break
    return _bits(np.array(list(by_term.values())[:MOST_WORDS])).tobytes() if by_term else b""


def is_packed_words(data: bytes, width: int) -> bool:
    """Whether `packed_words` could have returned this for vectors of that width."""
    count, rest = divmod(len(data), _padded(width) // 8)
    return not rest and count <= MOST_WORDS


def word_match(memories: Sequence[bytes], query: Vectors, weights: Scores) -> Scores:
    """Return how close each memory's words come to the query's, about as a cosine; NaN for one that has none.

    `memories` are from `packed_words`. `weights` has one for each row of `query`, and they add up to 1.
    """
    wanted, width = _bits(query), query.shape[1]
    counts = np.fromiter(map(len, memories), np.intp, len(memories)) // wanted[0].nbytes
    match = np.full(len(memories), np.nan)
    if (has_words := counts > 0).any():
        columns = np.frombuffer(b"".join(memories), "<u8").reshape(-1, wanted.shape[1]).T.copy()
        distances = np.zeros((len(wanted), columns.shape[1]), np.uint16)
        for own, theirs in zip(wanted.T, columns, strict=True):
            distances += np.bitwise_count(own[:, None] ^ theirs)
        nearest = np.minimum.reduceat(distances, (counts.cumsum() - counts)[has_words], axis=1)
        match[has_words] = 1 - 2 / width * np.vecdot(nearest.T, weights) - _BY_CHANCE * np.log1p(counts[has_words])
    return match


def _bits(vectors: Vectors) -> Bits:
    """Return the signs of each row's numbers, padded to whole 64-bit integers."""
    signs = np.zeros((len(vectors), _padded(vectors.shape[1])), np.bool_)
    signs[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(signs, axis=1).view("<u8")


def _padded(width: int) -> int:
    return math.ceil(width / 64) * 64
