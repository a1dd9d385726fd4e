"""Which text a fact may come from, and whether a memory still supports a fact."""

import re
from collections.abc import Collection, Iterator

from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.memory import Memory

FACT_ROLE = "fact"
FACT_ID_PREFIX = "fact/"

_USER_ROLES = ("user", "human")
_RECALLED = re.compile(r"<memories>.*?(?:</memories>|\Z)", re.DOTALL)
# Hashes of what this matches are stored, so a change makes Memline read old turns again.
_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s)|[。！？]+|$)", re.MULTILINE)
_SHORTEST_QUOTE = 4
_QUOTE_MARKS = {mark: f"[{marks}]" for marks in ("'\u2018\u2019", '"\u201c\u201d') for mark in marks}


def is_users_turn(memory: Memory) -> bool:
    """Return whether a user said it. A memory with no role may be an agent's note, so it does not count."""
    return (memory.role or "").lower() in _USER_ROLES and memory.citation is None


def supports(memory: Memory | None, quote: str) -> bool:
    return memory is not None and is_users_turn(memory) and quote in memory.content


def readable_text(memory: Memory) -> str:
    """Return what the model is shown of a turn: its beginning, without any block of recalled memories."""
    return _RECALLED.sub("\n", memory.content).strip()[: limits.FACT_SOURCE_CHARACTERS]


def _sentences(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each sentence's hash, start and end."""
    for sentence in _SENTENCE.finditer(text):
        yield digest(sentence[0].rstrip(".!?。！？ \t\r"))[:8], sentence.start(), sentence.end()


def sentence_hashes(memory: Memory) -> list[str]:
    """Return what is stored with a turn once it has been read, so that no sentence is read twice."""
    return list(dict.fromkeys(hashed for hashed, _, _ in _sentences(readable_text(memory))))


def find_quote(quote: str, memory: Memory, already_read: Collection[str] = ()) -> str | None:
    """Return the turn's own spelling of a quote, or None unless it lies in text that has not been read before.

    Models change case, spacing, quotation marks and the final stop, so those may differ.
    """
    text, wanted = readable_text(memory), quote.strip().strip('"').rstrip(".!")
    pattern = r"\s+".join("".join(_QUOTE_MARKS.get(c) or re.escape(c) for c in word) for word in wanted.split())
    if len(wanted) < min(_SHORTEST_QUOTE, len(text.rstrip(".!"))) or not pattern:
        return None
    unread = [(start, end) for hashed, start, end in _sentences(text) if hashed not in already_read]
    for found in re.finditer(pattern, text, re.IGNORECASE):
        if found[0] in memory.content and any(start < found.end() and found.start() < end for start, end in unread):
            return found[0]
    return None
