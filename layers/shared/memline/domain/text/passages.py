"""Cuts long text into passages that fit a model."""

import re
from collections.abc import Sequence

TokenOffsets = tuple[int, int]

_SENTENCE_ENDS = ".!?。！？"
_PIECE = re.compile(r" ?[A-Za-z]{1,3}|.", re.DOTALL)
_PIECES_PER_PASSAGE = 480
"""Of at most four characters each: within 512 tokens and 2,048 characters, the tightest limits of hosted models."""


def split_by_estimate(text: str) -> list[str]:
    """Split for a model whose tokenizer runs elsewhere, by counting more tokens than it is likely to."""
    return split_passages(text, [piece.span() for piece in _PIECE.finditer(text)], _PIECES_PER_PASSAGE)


def split_passages(text: str, tokens: Sequence[TokenOffsets], limit: int) -> list[str]:
    """Return passages of at most `limit` tokens that together cover the text, ending at sentences where they can."""
    passages = []
    first = start = 0
    while len(tokens) - first > limit:
        first = max(range(first + limit, first + limit // 2, -1), key=lambda n: _break_quality(text, tokens, n))
        passages.append(text[start : tokens[first][0]])
        start = tokens[first][0]
    return [passage for passage in [*passages, text[start:]] if passage.strip()]


def _break_quality(text: str, tokens: Sequence[TokenOffsets], n: int) -> int:
    """Rate a cut before token `n`: a line or sentence end, then a space, then punctuation, then inside a word."""
    end, start = tokens[n - 1][1], tokens[n][0]
    if start < end:
        return -1  # Two tokens of one character.
    before, gap = text[end - 1 : end], text[end : start + 1]
    spaced = gap[:1].isspace()
    if "\n" in gap or (before in _SENTENCE_ENDS and (spaced or not before.isascii())):
        return 3
    if spaced:
        return 2
    return 0 if before.isalnum() and gap.isalnum() else 1
