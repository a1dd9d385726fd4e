"""Cues in the wording of a memory or query. Except for the question mark, they work only in English."""

import re
from collections.abc import Sequence

from memline.domain.ranking.index_entry import Flag
from memline.domain.text.date_words import MONTHS, WEEKDAYS

_FIRST_PERSON = frozenset({"i", "my", "we", "our"})
_UNITS = ("day", "week", "weekend", "month", "year")
_TIME_WORDS = frozenset(
    {"yesterday", "today", "tonight", "tomorrow", "ago", "last", "next", "since", "recently"}
    | {*_UNITS, *(f"{unit}s" for unit in _UNITS), *WEEKDAYS.split(), *MONTHS.split()} - {"may"}
)
_ASKS_WHEN = re.compile(rf"(?i)^\W*when\b|\bhow long\b|\b(?:what|which|how many) (?:date|time|{'|'.join(_UNITS)})s?\b")
_ASKS_ASSISTANT = re.compile(r"(?i)\b(?:(?:did|have) you|you (?:\w+ed|said|told|gave|wrote)|assistant)\b")


def cues(text: str, words: Sequence[str]) -> int:
    """Return the `Flag` bits that a memory's wording sets."""
    flags = 0
    if text.rstrip().endswith(("?", "？", "؟")):
        flags |= Flag.ASKS.value
    if not _FIRST_PERSON.isdisjoint(words):
        flags |= Flag.FIRST_PERSON.value
    if not _TIME_WORDS.isdisjoint(words):
        flags |= Flag.TELLS_TIME.value
    return flags


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.search(query))


def asks_assistant(query: str) -> bool:
    """Whether it asks for what the assistant has said."""
    return bool(_ASKS_ASSISTANT.search(query))
