"""What a text's wording gives away. The words are English, so other languages give no cue but the question mark."""

import re
from collections.abc import Sequence

from memline.domain.ranking.index_entry import Flag
from memline.domain.text.dates import MONTHS, WEEKDAYS

_FIRST_PERSON = frozenset({"i", "my", "we", "our"})
_UNITS = ("day", "week", "weekend", "month", "year")
_TIME_WORDS = frozenset(
    {"yesterday", "today", "tonight", "tomorrow", "ago", "last", "next", "since", "recently"}
    | {*_UNITS, *(f"{unit}s" for unit in _UNITS), *WEEKDAYS, *MONTHS} - {"may"}
)
_ASKS_WHEN = re.compile(rf"(?i)^\W*when\b|\bhow long\b|\b(?:what|which|how many) (?:date|time|{'|'.join(_UNITS)})s?\b")
_ASKS_ASSISTANT = re.compile(r"(?i)\b(?:(?:did|have) you|you (?:\w+ed|said|told|gave|wrote)|assistant)\b")


def cues(text: str, words: Sequence[str]) -> int:
    asks = text.rstrip().endswith(("?", "？", "؟"))
    return (
        Flag.ASKS.value * asks
        | Flag.FIRST_PERSON.value * (not _FIRST_PERSON.isdisjoint(words))
        | Flag.TELLS_TIME.value * (not _TIME_WORDS.isdisjoint(words))
    )


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.search(query))


def asks_assistant(query: str) -> bool:
    """Whether it asks for what the assistant has said."""
    return bool(_ASKS_ASSISTANT.search(query))
