"""Markdown. The text is kept as it is written, so that offsets point into the file."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from memline.adapters.parsers.outline import Heading, outlined
from memline.domain.text.chunking import Parsed

_FRONT_MATTER = re.compile(r"---[ \t]*\n[\w-]+:.*?\n---[ \t]*\n", re.DOTALL)


def parse_markdown(text: str) -> Parsed:
    return outlined(text, _headings(text))


def _headings(text: str) -> Iterator[Heading]:
    front = _FRONT_MATTER.match(text)  # Its closing line would underline it as a heading.
    offset = front.end() if front else 0
    starts = [offset, *(offset + found.end() for found in re.finditer("\n", text[offset:])), len(text)]
    inline = MarkdownIt()
    for token, content in pairwise(MarkdownIt().disable("inline").parse(text[offset:])):
        if token.type == "heading_open" and token.map and token.level == 0:
            parts = inline.parseInline(content.content)[0].children or []
            title = "".join(" " if p.type == "softbreak" else p.content for p in parts if p.type != "html_inline")
            yield Heading(starts[token.map[0]], starts[token.map[1]], int(token.tag[1]), title)
