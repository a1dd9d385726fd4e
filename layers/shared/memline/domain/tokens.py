"""Counts tokens without knowing the chat model, by erring on the high side. docs/context.md says by how much."""

import re

MOST_CHARACTERS_PER_TOKEN = 6

# Words split as if they were rare; digits, signs and capitals in a row hardly merge at all.
_PIECE = re.compile(r" ?(?:[A-Z]?[a-z]{1,4}|[A-Z]{1,2}|[!-~])|[\x00-\x7f]")
_NO_WORD = re.compile(r"[A-Za-z0-9]{20,}")


def estimate_tokens(text: str) -> int:
    """Outside ASCII, and in runs too long for a word, it counts bytes, which no byte-level tokenizer can exceed."""
    words = _NO_WORD.sub("", text)
    other_bytes = 0 if text.isascii() else len(text.encode()) - len(text.encode("ascii", "ignore"))
    return len(_PIECE.findall(words)) + len(text) - len(words) + other_bytes


def beginning(text: str, tokens: int) -> str:
    """Return a start of the text that has at most so many tokens, and nearly that many."""
    low, high = 0, min(len(text), max(tokens, 0) * MOST_CHARACTERS_PER_TOKEN)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if estimate_tokens(text[:middle]) <= tokens else (low, middle - 1)
    return text[:low]
