"""Tells which matching memories would tell a model nothing."""

import re
from collections.abc import Collection

from memline.domain.statements.phrasing import COURTESY, is_acknowledgement, is_question
from memline.domain.statements.sentences import sentence_spans
from memline.domain.text.terms import FUNCTION_WORDS, term, words

_LONGEST_ACKNOWLEDGEMENT = 120
_LONGEST_ECHO = 400
_ADDRESSES_THE_USER = re.compile(r"(?i)\byour?\b")
_NEW_WORDS_IN_AN_ECHO = 0.5


def is_noise(text: str, request: str) -> bool:
    """Whether it is an acknowledgement, or the very question that is being asked again."""
    if len(text) <= _LONGEST_ACKNOWLEDGEMENT and is_acknowledgement(text):
        return True
    return text.strip().casefold() == request.casefold() and is_question(request)


def is_echo(text: str, said: Collection[int]) -> bool:
    """Whether an assistant's text only gives back what people said, whose terms are `said`, or asks them for more."""
    if len(text) > _LONGEST_ECHO:
        return False
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        telling = {term(word) for word in words(sentence) if word not in FUNCTION_WORDS and word not in COURTESY}
        allowed = _NEW_WORDS_IN_AN_ECHO * len(telling) if _ADDRESSES_THE_USER.search(sentence) else 0
        if not is_question(sentence) and sum(found not in said for found in telling) > allowed:
            return False
    return True
