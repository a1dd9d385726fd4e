"""What a query looks for."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from memline.domain.ranking.cues import asks_assistant, asks_when
from memline.domain.ranking.index_entry import Terms
from memline.domain.ranking.word_vectors import WordVectors
from memline.domain.statements.intent import Intent
from memline.domain.text.dates import Period, named_periods
from memline.domain.text.query_keywords import Keyword, query_keywords
from memline.domain.vectors import Vectors

MOST_TERMS = 200
MOST_CHARACTERS = 32_000
"""More than any model takes. The rest of a query is not even read."""


@dataclass(frozen=True, eq=False)
class ParsedQuery:
    """A query as the index and the ranking use it: its terms, its vector, and what its wording asks for."""

    terms: Terms
    vector: Vectors | None
    periods: tuple[Period, ...] = ()
    asks_when: bool = False
    asks_assistant: bool = False
    cut: bool = False
    """Whether the query was too long, so that some of its words were left out."""
    statement_vector: Vectors | None = None
    """Where to look for statements, if they are wanted too."""
    keywords: tuple[Keyword, ...] = ()
    """How `terms` are grouped and weighed, in their order. With none, each term is a keyword of weight 1."""
    intent: Intent | None = None
    word_vectors: WordVectors | None = None
    trust: float = 1
    """How much its vector counts, which is little if the model cannot read the text."""
    unread: bool = False
    """Whether another model would read it better."""

    @classmethod
    def by_vector(cls, vector: Vectors) -> "ParsedQuery":
        return cls(np.empty(0, np.uint64), vector)

    @classmethod
    def by_text(cls, text: str, vector: Vectors | None, as_of: datetime) -> "ParsedQuery":
        read = readable(text)
        every = query_keywords(read)
        keywords = _within_limits(every)
        cut = len(keywords) < len(every) or len(read) < len(text.strip())
        terms = np.array([term for keyword in keywords for term in keyword.terms], np.uint64)
        periods = tuple(named_periods(read, as_of))
        plain = all(keyword == Keyword(keyword.terms[:1]) for keyword in keywords)
        return cls(
            terms, vector, periods, asks_when(read), asks_assistant(read), cut, keywords=() if plain else keywords
        )


def _within_limits(keywords: list[Keyword]) -> tuple[Keyword, ...]:
    """Keep the first `MOST_TERMS` words, and as many further terms for their stems, pairs and identifiers."""
    if sum(len(keyword.terms) for keyword in keywords) <= MOST_TERMS:
        return tuple(keywords)
    kept, words, further = [], MOST_TERMS, MOST_TERMS
    for keyword in keywords:
        if keyword.optional and further:
            kept.append(keyword)
            further -= 1
        elif not keyword.optional and words:
            kept.append(keyword._replace(terms=keyword.terms[: 1 + further]))
            words, further = words - 1, further - len(kept[-1].terms[1:])
    return tuple(kept)


def readable(text: str) -> str:
    """Return as much of a query's text as is read."""
    return text.strip()[:MOST_CHARACTERS]
