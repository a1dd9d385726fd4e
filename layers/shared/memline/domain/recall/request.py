"""The request that a recall is for: which text it is, and what its cosines mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np

from memline.domain.context.chat import Chat, text_of
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.statements.intent import Intent, asks_for_profile
from memline.domain.text.terms import words
from memline.domain.vectors import Vectors

Cosines = TypeVar("Cosines", float, Vectors)

UNRELATED_TEXTS = (
    "The valve is tightened a quarter turn before the gasket cures.",
    "Lichens grow slowly on north-facing granite.",
    "Clause nine was struck from the treaty after a long debate.",
    "She hummed while the ropes were coiled.",
)
"""A request's cosine with these shows what an unfamiliar embedder gives to texts that have nothing in common."""

_HIGHEST_BASELINE = 0.95
_CHARACTERS_READ = 1000
_WORDS_OF_A_FOLLOW_UP = 3

_PLEASANTRY = re.compile(
    r"(?:(?:hi|hello|hey|good (?:morning|afternoon|evening|night)|how are you(?: doing)?|how s it going|what s up"
    r"|thanks?|thank you|thx|cheers|ok|okay|great|perfect|cool|nice|got it|bye|goodbye|see you)"
    r"(?: (?:there|again|today|later|so much|very much|a lot))?(?: |$))+"
)


@dataclass(frozen=True, eq=False)
class ParsedRequest:
    """A request, as the rules need it."""

    text: str
    query: ParsedQuery
    intent: Intent
    baseline: float
    """The cosine of texts that have nothing to do with it."""

    def above_baseline(self, cosine: Cosines) -> Cosines:
        """Return a cosine about as the default embedder would give it, for which unrelated texts have 0."""
        return (cosine - self.baseline) * (self.query.trust / (1 - self.baseline))


def baseline(vector: Vectors, unrelated: Vectors) -> float:
    """Return the cosine that means nothing, given the unit vectors of `UNRELATED_TEXTS`."""
    return min(max(float(np.vecdot(unrelated, vector).mean()), 0.0), _HIGHEST_BASELINE)


def is_pleasantry(text: str) -> bool:
    """Whether it only greets, thanks or takes leave, and so asks for nothing."""
    return bool(_PLEASANTRY.fullmatch(" ".join(words(text[:_CHARACTERS_READ]))))


def request_in(newest_first: Iterable[Chat]) -> str | None:
    """Return the user's newest message. One of a few words, such as "And dessert?", is read with the one before."""
    said = (text for message in newest_first if message["role"] == "user" and (text := text_of(message).strip()))
    newest = next(said, None)
    if newest is None or len(words(newest[:_CHARACTERS_READ])) > _WORDS_OF_A_FOLLOW_UP or asks_for_profile(newest):
        return newest
    return "\n".join([newest, *islice(said, 1)])
