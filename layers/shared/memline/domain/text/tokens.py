"""Counts tokens without knowing the chat model, by erring on the high side. docs/context.md says by how much."""

import re

MOST_CHARACTERS_PER_TOKEN = 6

# Words split as if they were rare; digits, signs and capitals in a row hardly merge at all.
_PIECE = re.compile(r" ?(?:[A-Z]?[a-z]{1,4}|[A-Z]{1,2}|[!-~])|[\x00-\x7f]")
_NO_WORD = re.compile(r"[A-Za-z0-9]{20,}")


def estimate_tokens(text: str) -> int:
    """Return a high estimate of a text's tokens.

    Outside ASCII, and in runs too long for a word, it counts bytes, which no byte-level tokenizer can exceed.
    """
    words = _NO_WORD.sub("", text)
    other_bytes = 0 if text.isascii() else len(text.encode()) - len(text.encode("ascii", "ignore"))
    return len(_PIECE.findall(words)) + len(text) - len(words) + other_bytes


def within(text: str, tokens: int) -> bool:
    """Whether the text has at most this many tokens. One that is far too long is not read to its end."""
    return len(text) <= tokens * MOST_CHARACTERS_PER_TOKEN and estimate_tokens(text) <= tokens


def beginning(text: str, tokens: int) -> str:
    """Return a start of the text that has at most so many tokens, and about that many."""
    text = text[: max(tokens, 0) * MOST_CHARACTERS_PER_TOKEN]
    while text and (found := estimate_tokens(text)) > tokens:
        text = text[: len(text) * tokens // found]
    return text
