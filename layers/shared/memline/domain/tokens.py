"""Counts tokens without knowing the chat model, by erring on the high side."""

import re

# Words split as if they were rare; digits, signs and capitals in a row hardly merge at all.
_PIECE = re.compile(r" ?(?:[A-Z]?[a-z]{1,4}|[A-Z]{1,2}|[!-~])|[\x00-\x7f]")


def estimate_tokens(text: str) -> int:
    """Outside ASCII it counts bytes, which no byte-level tokenizer can exceed."""
    other_bytes = 0 if text.isascii() else len(text.encode()) - len(text.encode("ascii", "ignore"))
    return len(_PIECE.findall(text)) + other_bytes
