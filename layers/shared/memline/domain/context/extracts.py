"""Summarises without a model, by picking the most informative sentences and keeping them in order."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from memline.domain.context.message_formats import read_message
from memline.domain.context.window import HistoryMessage
from memline.domain.text.query_keywords import query_terms
from memline.domain.text.tokens import beginning, estimate_tokens

_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
_CHARACTERS_READ = 2000
_SENTENCE_TOKENS = 60
_ABOUT_THEMSELVES = re.compile(r"^\S*user\S*: .*\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")


def sentences(text: str) -> list[str]:
    return [beginning(found, _SENTENCE_TOKENS) for match in _SENTENCE.findall(text) if (found := match.strip())]


def spoken(entries: Iterable[HistoryMessage]) -> Iterator[tuple[str, str]]:
    """Yield who said what. Tools' results and the system's notices are not part of the conversation."""
    for entry in entries:
        reading = read_message(entry.format, entry.message)
        if reading.text and not entry.original and reading.role not in ("system", "developer", "tool"):
            yield reading.role or "user", reading.text


def statements(entries: Iterable[HistoryMessage]) -> list[str]:
    """Return the sentences of the messages, each with its speaker's role in front."""
    return [f"{role[:20]}: {line}" for role, text in spoken(entries) for line in sentences(text[:_CHARACTERS_READ])]


def extract(lines: Sequence[str], room: int) -> str:
    """Choose the lines that add the most rare words for their length, within `room` tokens.

    What users say about themselves counts double.
    """
    terms = [set(query_terms(line)) for line in lines]
    costs = [estimate_tokens(line) + 1 for line in lines]
    worth = {term: math.log1p(len(lines) / count) for term, count in Counter(t for ts in terms for t in ts).items()}

    def gain(place: int) -> float:
        weight = 2 if _ABOUT_THEMSELVES.search(lines[place]) else 1
        return weight * sum(worth[term] for term in terms[place]) / math.sqrt(costs[place])

    waiting, chosen = [(-gain(place), place) for place in range(len(lines))], []
    heapq.heapify(waiting)
    while waiting:
        known, place = heapq.heappop(waiting)
        if costs[place] > room or not (now := gain(place)):
            continue
        if now < -known:  # Gains only fall, so the others need no second look yet.
            heapq.heappush(waiting, (-now, place))
            continue
        chosen.append(place)
        room -= costs[place]
        worth.update(dict.fromkeys(terms[place], 0.0))
    return "\n".join(lines[place] for place in sorted(chosen))
