"""HTML: what a reader sees, without scripts, styles and navigation."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from memline.adapters.parsers.outline import from_blocks
from memline.domain.errors import InvalidInputError
from memline.domain.text.chunking import Parsed

_UNSEEN = {"title", "script", "style", "template", "noscript", "nav", "svg", "iframe", "select"}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_LEVELS,
    *("address", "article", "aside", "blockquote", "caption", "dd", "details", "div", "dl", "dt", "figcaption"),
    *("figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "summary", "table"),
    *("tr", "ul"),
}
_SPACES = re.compile(r"[ \t\n\f]+")


def parse_html(text: str) -> Parsed:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(text.encode(), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log) and root is not None:
        raise InvalidInputError("the page is nested too deeply to be read to its end", code="damaged_document")
    return from_blocks(() if root is None else _blocks(root))


def _blocks(root: Any) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    levels, preformatted = [0], 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        tag, opening = element.tag, event == "start"
        if tag in _UNSEEN or element.get("hidden") is not None:
            if opening:
                walk.skip_subtree()
                continue
        elif tag in _BLOCKS:
            yield levels[-1], _finished(parts, preformatted)
            parts = []
            if tag == "pre":
                preformatted += 1 if opening else -1
            if tag in _LEVELS:
                levels = [*levels, _LEVELS[tag]] if opening else levels[:-1]
        elif opening and tag == "br":
            parts.append("\n")
        elif opening and tag in ("td", "th") and "".join(parts).strip():
            parts.append(" | ")
        if text := element.text if opening else element.tail:
            parts.append(text if preformatted else _SPACES.sub(" ", text))
    yield 0, _finished(parts, 0)


def _finished(parts: list[str], preformatted: int) -> str:
    text = "".join(parts)
    return text.strip("\n") if preformatted else "\n".join(" ".join(line.split()) for line in text.split("\n")).strip()
