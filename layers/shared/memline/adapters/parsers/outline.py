"""Sections from headings."""

from collections.abc import Iterable
from typing import NamedTuple

from memline.domain import limits
from memline.domain.text.chunking import Parsed, TextSpan
from memline.domain.values import cut


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


def outlined(text: str, headings: Iterable[Heading]) -> Parsed:
    """A section starts with its heading. A heading with nothing under it joins the section that follows."""
    sections: list[TextSpan] = []
    path: list[Heading] = []
    start = body = 0
    for heading in headings:
        if text[body : heading.start].strip():
            sections.append(TextSpan(start, heading.start, heading=_joined(path)))
            start = heading.start
        path, body = [*(above for above in path if above.level < heading.level), heading], heading.end
    return Parsed(text, [*sections, TextSpan(start, len(text), heading=_joined(path))])


def from_blocks(blocks: Iterable[tuple[int, str]]) -> Parsed:
    """Join paragraphs, each given with its level as a heading, or 0."""
    texts, headings, position = [], [], 0
    for level, text in blocks:
        if text.strip():
            if level:
                headings.append(Heading(position, position + len(text), level, text))
            texts.append(text)
            position += len(text) + 2
    return outlined("\n\n".join(texts), headings)


def _joined(path: list[Heading]) -> str | None:
    return cut(" > ".join(" ".join(h.title.split()) for h in path if h.title.strip()), limits.ID_BYTES) or None
