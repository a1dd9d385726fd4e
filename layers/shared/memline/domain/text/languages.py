"""Guesses a text's language from its function words and letters. A short text often has too few to tell."""

import re
from collections import Counter, defaultdict
from functools import cache, partial

from memline.domain.text import function_words as lists
from memline.domain.text.normal_forms import normalised
from memline.domain.text.terms import without_accents
from memline.domain.text.word_cache import cached_by_hash

ENGLISH = "english"

_READ = 2000
"""Characters."""
_WORD = re.compile(r"[^\W\d_]+")
_ENOUGH = 1
_WEAK, _LETTER, _SHORT = 0.4, 0.5, 0.6
_POSSESSIVE = re.compile(r"['’]s\b")
_CLOSE_TO_THE_BEST = 0.7
_MOST_LANGUAGES = 3


def _spellings(language: str) -> frozenset[str]:
    written = lists.SPACED[language]
    return frozenset(f"{written} {without_accents(written)}".split())


@cache
def _signs() -> dict[str, list[tuple[str, float]]]:
    """Return, for each function word, its languages and how much it says for each."""
    signs = defaultdict(list)
    english, doubtful = _spellings(ENGLISH), frozenset(lists.ALSO_ENGLISH.split())
    foreign = {language: _spellings(language) for language in lists.SPACED if language != ENGLISH}
    for language, words in foreign.items():
        for word in words:
            if word.isascii() and (len(word) < 3 or word in english or word in doubtful):
                signs[word].append((language, _WEAK))
            else:  # Any short word may be a name or an abbreviation, so one alone is not enough.
                signs[word].append((language, _SHORT if word.isascii() and len(word) < 5 else 1))
    for word in english:
        signs[word].append((ENGLISH, _WEAK if signs.get(word) else 1))
    return dict(signs)


def evidence(text: str) -> dict[str, float]:
    """Return how much speaks for each language that anything speaks for."""
    start, signs = normalised("NFKC", text[:_READ]).lower(), _signs()
    found: dict[str, float] = defaultdict(float)
    for word, count in Counter(filter(signs.__contains__, _WORD.findall(start))).items():
        for language, weight in signs[word]:
            found[language] += weight * count
    if _POSSESSIVE.search(start):
        found[ENGLISH] += 1
    if not start.isascii():
        for language, letters in lists.LETTERS.items():
            if any(letter in start for letter in letters):
                found[language] += _LETTER
    return found


@partial(cached_by_hash, longest=_READ)
def languages_of(text: str) -> tuple[str, ...]:
    """Return the text's language, or the few that are about as likely, or none if it cannot be told."""
    found = evidence(text)
    best = max(found.values(), default=0)
    if best < _ENOUGH:
        return ()
    if found.get(ENGLISH) == best:
        return (ENGLISH,)
    close = [name for name in found if name != ENGLISH and found[name] >= max(_ENOUGH, _CLOSE_TO_THE_BEST * best)]
    return tuple(sorted(sorted(close, key=lambda name: (-found[name], name))[:_MOST_LANGUAGES]))


def is_other_than_english(text: str) -> bool:
    """Whether the text's language can be told, and is not English."""
    return languages_of(text) not in ((), (ENGLISH,))


@cache
def function_words_of(languages: tuple[str, ...]) -> frozenset[str]:
    """Return the languages' function words, or those of English for none, with those of the unspaced scripts."""
    unspaced = {*lists.UNSPACED.split(), *"".join(lists.CHARACTERS.split())}
    return frozenset(unspaced.union(*map(_spellings, languages or (ENGLISH,))))


def function_words(text: str) -> frozenset[str]:
    """Return the function words of the text's language, in lower case, with their accents and without."""
    return function_words_of(languages_of(text))
