"""Decides when facts can stand in for the words that they were made from."""

from collections.abc import Mapping

from memline.domain.memory import Memory

_LEAST_QUOTED = 2 / 3
"""A fact that quotes only the first half of "I am vegan and allergic to nuts" must not hide the second."""


def covering_facts(turn: Memory, span: tuple[int, int], facts: Mapping[str, Memory]) -> dict[str, Memory]:
    """Return those of a turn's facts that quote a span of it, or none unless together they quote most of the span."""
    quoted: set[int] = set()
    covering = {}
    for ref, fact in facts.items():
        quote = (fact.quotes or [""])[0]
        start = turn.content.find(quote)
        if start >= 0 and (overlap := range(max(start, span[0]), min(start + len(quote), span[1]))):
            quoted.update(overlap)
            covering[ref] = fact
    return covering if len(quoted) >= _LEAST_QUOTED * (span[1] - span[0]) else {}
