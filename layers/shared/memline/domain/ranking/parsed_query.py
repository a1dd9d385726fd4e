"""What a query looks for."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from memline.domain.ranking.cues import asks_assistant, asks_when
from memline.domain.ranking.index_entry import Terms
from memline.domain.text.dates import Period, named_periods
from memline.domain.text.terms import query_terms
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

    @classmethod
    def by_vector(cls, vector: Vectors) -> "ParsedQuery":
        return cls(np.empty(0, np.uint64), vector)

    @classmethod
    def by_text(cls, text: str, vector: Vectors | None, as_of: datetime) -> "ParsedQuery":
        read = readable(text)
        terms = query_terms(read)
        cut = len(terms) > MOST_TERMS or len(read) < len(text.strip())
        periods = tuple(named_periods(read, as_of))
        return cls(np.array(terms[:MOST_TERMS], np.uint64), vector, periods, asks_when(read), asks_assistant(read), cut)


def readable(text: str) -> str:
    """Return as much of a query's text as is read."""
    return text.strip()[:MOST_CHARACTERS]
