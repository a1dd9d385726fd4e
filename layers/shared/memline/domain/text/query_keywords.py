"""The keywords of a query, and how much each counts."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memline.domain.text import function_words as lists
from memline.domain.text.identifiers import compounds, identifiers
from memline.domain.text.languages import function_words_of, languages_of
from memline.domain.text.terms import is_unspaced, term, without_accents, words, written_words
from memline.domain.text.variants import joint_terms, sought_stems, whole_term

# Weights, where a word has 1.
_WHOLE_IDENTIFIER = 2
_PARTS_TOGETHER = 0.4
"""For an identifier's parts, and again for its joints, once some memory has it whole."""
_PART_OF_A_WORD = 0.5
_PLAIN_COMPOUND = 0.15
_CHARACTER = 0.5
_PAIR_WITH_A_FUNCTION_WORD = 0.3

_FUNCTION_WORD = re.compile("|".join(sorted(lists.UNSPACED.split(), key=len, reverse=True)))
_FUNCTION_CHARACTERS = frozenset(lists.CHARACTERS)
_KANA = re.compile("[ぁ-ゖァ-ー]")


class Keyword(NamedTuple):
    terms: tuple[int, ...]
    """That of the word as it is written, and then those of its stems. The one that matches best counts."""
    weight: float = 1
    optional: bool = False
    """Whether it is no loss if no memory has it, because its parts are keywords too."""
    wholes: tuple[int, ...] = ()
    """The terms of the identifier that it is a part of."""
    weight_as_part: float = 1
    """Its weight if some memory has one of those."""
    is_identifier: bool = False


def query_keywords(text: str) -> list[Keyword]:
    """Return the keywords worth searching for: the query's words in order, then its identifiers. No term repeats."""
    languages, written = languages_of(text), written_words(text)
    idle = function_words_of(languages)
    telling = [word for word in written if word not in idle]
    found = list(_of_words(telling, languages)) or [Keyword((term(word),)) for word in words(text)]
    seen: set[int] = set()
    keywords = []
    plain = without_accents(text)
    for keyword in (*_with_identifiers(found, plain), *_of_compounds(plain, idle)):
        if keyword.terms[0] not in seen:
            fresh = seen.isdisjoint(keyword.terms)
            keywords.append(
                keyword if fresh else keyword._replace(terms=tuple(t for t in keyword.terms if t not in seen))
            )
            seen.update(keyword.terms)
    return keywords


def query_terms(text: str) -> list[int]:
    """Return the distinct terms of a text's telling words, in order."""
    idle, every = function_words_of(languages_of(text)), words(text)
    return list(dict.fromkeys(map(term, [word for word in every if word not in idle] or every)))


def _of_words(written: list[str], languages: tuple[str, ...]) -> Iterator[Keyword]:
    for word, stems in zip(written, sought_stems(written, languages), strict=True):
        if is_unspaced(word):
            yield from _of_unspaced(word)
        else:
            yield from (Keyword((term(plain), *stems)) for plain in words(word))


def _of_unspaced(run: str) -> Iterator[Keyword]:
    """Yield the characters and their pairs. A pair is more often a word, and a lone kana is only a sound."""
    for piece in _FUNCTION_WORD.split(run):
        for character in piece:
            if character not in _FUNCTION_CHARACTERS and not _KANA.match(character):
                yield Keyword((term(character),), _CHARACTER)
        for pair in map("".join, pairwise(piece)):
            is_telling = _FUNCTION_CHARACTERS.isdisjoint(pair)
            yield Keyword((term(pair),), 1 if is_telling else _PAIR_WITH_A_FUNCTION_WORD, optional=True)


def _of_compounds(text: str, idle: frozenset[str]) -> Iterator[Keyword]:
    """Yield the parts of words such as getUserName. Those of XJ900 would find every other XJ."""
    for word, humps in compounds(text):
        for hump in humps if word.isalpha() else ():
            if hump not in idle:
                yield Keyword((term(hump),), _PART_OF_A_WORD, True, (term(word),), _PARTS_TOGETHER / len(humps))


def _with_identifiers(keywords: list[Keyword], text: str) -> list[Keyword]:
    """Add the text's identifiers, and mark the words that are only their parts."""
    added: list[Keyword] = []
    parts: dict[int, tuple[tuple[int, ...], float]] = {}
    as_parts: Counter[int] = Counter()
    for identifier in identifiers(text):
        whole, joints = whole_term(identifier), joint_terms(identifier)
        if identifier.is_plain:
            added += [Keyword((found,), _PLAIN_COMPOUND / len(joints), optional=True) for found in (whole, *joints)]
        else:
            added.append(Keyword((whole,), _WHOLE_IDENTIFIER, optional=True, is_identifier=True))
            share = _PARTS_TOGETHER / len(joints)
            added += [Keyword((joint,), _WHOLE_IDENTIFIER / len(joints), True, (whole,), share) for joint in joints]
            # One joint of several, such as example.com in an address, does not show that the identifier is there.
            wholes = (whole, *joints) if len(joints) == 1 else (whole,)
            pieces = [term(piece) for piece in identifier.pieces]
            parts |= dict.fromkeys(pieces, (wholes, _PARTS_TOGETHER / len(pieces)))
            as_parts.update(pieces)
    if parts:
        for alone in Counter(map(term, words(text))) - as_parts:
            parts.pop(alone, None)
        keywords = [
            keyword._replace(wholes=part[0], weight_as_part=part[1])
            if (part := parts.get(keyword.terms[0]))
            else keyword
            for keyword in keywords
        ]
    return keywords + added
