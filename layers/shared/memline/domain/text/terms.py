"""Text as keyword terms. A term is a 64-bit hash, so no index ever parses a caller's text."""

import hashlib
import threading

import regex
import Stemmer

from memline.domain.text.normal_forms import normalised
from memline.domain.text.word_cache import cached_by_hash

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_TOKEN = regex.compile(rf"(?V1)([{_UNSPACED}]+)|[[\p{{L}}\p{{N}}][\p{{M}}]--[{_UNSPACED}]]+|\p{{So}}")
_ASCII_TOKEN = regex.compile(r"[a-z0-9]+")
# Accents, Hebrew and Arabic vowel points, and emoji presentation selectors: people search without them.
_OPTIONAL_MARKS = regex.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\ufe0e\ufe0f]")

# English function words. They are indexed, and left out of a query that has anything else.
FUNCTION_WORDS = frozenset(
    regex.findall(
        r"\w+",
        """a an the this that these those some any each such
        i me my mine we us our you your he him his she her it its they them their
        am is are was were be been being do does did doing done have has had having
        can could shall should will would may might must s t d ll m re ve
        what when where which who whom whose why how
        about as at by for from in into of on onto to with and but if or so than then there also""",
    )
)


class _ThreadStemmer(threading.local):
    """One stemmer for each thread. It is not safe to share, and a lock might be copied by a fork while it is held."""

    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)


_own = _ThreadStemmer()


def words(text: str) -> list[str]:
    """Split text into lower-case words. Scripts written without spaces give single characters and pairs."""
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    folded = _OPTIONAL_MARKS.sub("", normalised("NFKD", text).casefold())
    found: list[str] = []
    for token in _TOKEN.finditer(normalised("NFC", folded)):
        if run := token[1]:
            found += [run[start:end] for start in range(len(run)) for end in (start + 1, start + 2) if end <= len(run)]
        else:
            found.append(token[0])
    return found


@cached_by_hash
def term(word: str) -> int:
    """Return a word's term: the hash of its stem."""
    stem: str = _own.stemmer.stemWord(word)
    return int.from_bytes(hashlib.blake2b(stem.encode(), digest_size=8).digest())


def query_terms(text: str) -> list[int]:
    """Return the distinct terms worth searching for, in the query's order."""
    every = words(text)
    telling = [word for word in every if word not in FUNCTION_WORDS] or every
    return list(dict.fromkeys(map(term, telling)))
