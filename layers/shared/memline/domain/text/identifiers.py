"""Finds the names in which symbols, digits or capitals matter, such as C++, v1.2.3, SKU-12345-B and getUserName."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_LETTER = r"[0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f]"
_JOINER = r"(?:::|://|->|\+\+|[-_./\\:@+&=]|__|(?<=\d),)"
_PREFIX = r"(?:(?<![\w.])\.(?=[A-Za-z])|(?<![\w-])(?:--(?=[A-Za-z])|-(?=\d))|__|[$€£¥#@])"
_SUFFIX = r"(?:\+\+|__|[+#]|(?<=\d)[%€£$°])"
_PIECE = rf"({_PREFIX})?({_LETTER}++)({_SUFFIX}(?!{_LETTER})|\+\+)?"
_PIECES = re.compile(_PIECE)
_JOINS = re.compile(_JOINER)
# Only what has a symbol beside a letter is looked at more closely.
_CHUNK = re.compile(r"(?<![^\s])(?=[^\s]*?(?:[^\w\s,;'\"()]\w|\w[+#%€£$°]|_|\d,\d))\S+")
_PLAIN_WORDS = re.compile(r"[^\W\d_]+(?:(?:-[^\W\d_]+)+|/[^\W\d_]+)")
_VERSION = re.compile(r"v(?=\d+\.\d)")
_MIXED = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]*?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]\d|\d[A-Za-z]))[A-Za-z0-9]+"
)
_HUMP = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?|[A-Z]?[a-z]+|\d+")
_MOST_HUMPS = 8
_MOST_NUMBERS = 1


class Identifier(NamedTuple):
    whole: str
    joints: list[str]
    """Each symbol with the pieces that it touches: `nginx.conf` in a path, `c++` in C/C++."""
    pieces: list[str]

    @property
    def is_plain(self) -> bool:
        """Whether it may as well be ordinary words, as "follow-up" and "and/or" are."""
        return bool(_PLAIN_WORDS.fullmatch(self.whole))


def identifiers(text: str) -> Iterator[Identifier]:
    """Yield, in lower case, each run of letters and digits that symbols join, lead or end."""
    for chunk in _CHUNK.findall(text):
        run: list[re.Match[str]] = []
        for piece in _PIECES.finditer(chunk.casefold()):
            if run and not _are_joined(run[-1], piece):
                yield from _identifier(run)
                run = []
            run.append(piece)
        yield from _identifier(run)


def _are_joined(left: re.Match[str], right: re.Match[str]) -> bool:
    text = left.string
    if text[left.end()] == "," and not right[0][0].isdigit():
        return False
    return bool(
        _JOINS.fullmatch(text, left.end(2), right.start(2)) or _JOINS.fullmatch(text, left.end(), right.start())
    )


def _identifier(run: list[re.Match[str]]) -> Iterator[Identifier]:
    if not run:
        return
    text, start = run[0].string, run[0].start()
    if _VERSION.match(text, start):  # v1.2.3 is 1.2.3.
        start += 1
    joints = [text[max(left.start(2), start) : right.end(2)] for left, right in pairwise(run)]
    joints += [piece[0] for piece in run if piece[1] or piece[3]]
    if joints:
        yield Identifier(text[start : run[-1].end()], joints, [piece[2] for piece in run])


def compounds(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield, in lower case, each word that capitals or a number divide, with its parts. A hash or a key has none."""
    for word in _MIXED.findall(text):
        parts = _HUMP.findall(word.lower() if word.isupper() else word)
        if 1 < len(parts) <= _MOST_HUMPS and sum(1 for part in parts if part.isdigit()) <= _MOST_NUMBERS:
            yield word.lower(), [part.lower() for part in parts if len(part) > 1 or part.isdigit()]
