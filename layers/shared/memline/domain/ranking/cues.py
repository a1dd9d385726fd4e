"""Cues in the wording of a memory or query. They work best in English."""

import re
from collections.abc import Sequence

from memline.domain.ranking.index_entry import Flag
from memline.domain.text.date_words import MONTHS, WEEKDAYS

_FIRST_PERSON = frozenset(
    {"i", "my", "we", "our", "tengo", "estoy", "ich", "mein", "meine", "wir", "je", "nous"}
    | {"meu", "minha", "tenho", "sou", "estou", "我", "私", "僕", "나는", "저는", "내가", "제가"}
)
_UNITS = ("day", "week", "weekend", "month", "year")
_TIME_WORDS = frozenset(
    {"yesterday", "today", "tonight", "tomorrow", "ago", "last", "next", "since", "recently"}
    | {*_UNITS, *(f"{unit}s" for unit in _UNITS), *WEEKDAYS.split(), *MONTHS.split()} - {"may"}
    | {"ayer", "hoy", "semana", "gestern", "heute", "woche", "semaine", "aujourd", "ontem", "hoje"}
    | {"昨天", "今天", "明天", "上周", "下周", "去年", "今年", "昨日", "今日", "明日", "先週", "来週", "어제", "오늘"}
)
_ASKS_WHEN = re.compile(rf"(?i)^\W*when\b|\bhow long\b|\b(?:what|which|how many) (?:date|time|{'|'.join(_UNITS)})s?\b")
_ASKS_WHEN_ELSEWHERE = re.compile(
    r"(?i)^\W*(?:cu[aá]ndo|quando|quand|wann)\b|\b(?:cu[aá]nto tiempo|quanto tempo|combien de temps|wie lange)\b"
    "|什么时候|什麼時候|何时|何時|哪一?天|多久|いつ(?!も)|언제"
)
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
    return bool(_ASKS_WHEN.search(query) or _ASKS_WHEN_ELSEWHERE.search(query))


def asks_assistant(query: str) -> bool:
    """Whether it asks for what the assistant has said."""
    return bool(_ASKS_ASSISTANT.search(query))
