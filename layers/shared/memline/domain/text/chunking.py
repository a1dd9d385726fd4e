"""Cuts a document's text into overlapping chunks that follow its paragraphs and sentences."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

Split = Callable[[str], list[str]]
"""An embedder's way of cutting a text into passages that fit it."""

_PARAGRAPH = re.compile(r"\n[ \t]*\n\s*")
_SENTENCE = re.compile(r"""[.!?]["'”’)\]]*\s+|[。！？][」』”）]*\s*""")
_BREAKS = (_PARAGRAPH, _SENTENCE, re.compile(r"\n\s*"), re.compile(r"\s+"))
_VISIBLE = re.compile(r"\S")


@dataclass(frozen=True, slots=True)
class TextSpan:
    """A range of a document's text, on one page or under one heading."""

    start: int
    end: int
    page: int | None = None
    heading: str | None = None


@dataclass(frozen=True)
class Parsed:
    """The text of a document, and its sections."""

    text: str
    sections: Sequence[TextSpan]
    pages: int | None = None
    pages_without_text: int | None = None
    encoding: str | None = None


def chunk(parsed: Parsed, size: int, overlap: int, split: Split) -> Iterator[TextSpan]:
    """Yield chunks that cover every section and cross none. Each has at most `size` characters and is one passage."""
    text = parsed.text
    for section in parsed.sections:
        start = reached = section.start
        while fresh := _VISIBLE.search(text, reached, section.end):
            if start >= reached or fresh.start() - reached > overlap:
                start = fresh.start()
            end = _end(text, start, section.end, size, split)
            if end <= fresh.start():  # The overlap left no room for anything new.
                start = fresh.start()
                end = _end(text, start, section.end, size, split)
            yield TextSpan(start, end, section.page, section.heading)
            # Where the embedder has shortened a chunk, the overlap shrinks with it.
            shared = overlap if end - start > size // 2 else (end - start) * overlap // size
            start, reached = _restart(text, end, shared), end


def _end(text: str, start: int, limit: int, size: int, split: Split) -> int:
    while True:
        end = limit if start + size >= limit else _last_break(text, start + size // 2, start + size)
        piece = text[start:end].rstrip()
        passages = split(piece)
        if len(passages) <= 1 or len(piece) == 1:
            return start + len(piece)
        size = max(min(len(passages[0]), len(piece) - 1), 1)


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if found := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return found[-1]
    return latest


def _restart(text: str, end: int, overlap: int) -> int:
    """Return where the next chunk starts: at the earliest paragraph or sentence within the overlap, or else a word."""
    for patterns in ((_PARAGRAPH, _SENTENCE), _BREAKS[-1:]):
        found = [match.end() for pattern in patterns if (match := pattern.search(text, end - overlap, end))]
        if min(found, default=end) < end:
            return min(found)
    return end - overlap
