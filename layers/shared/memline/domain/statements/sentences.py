"""Splits text into sentences, and tells a writer's own from those that they quote or paste."""

import re
from collections.abc import Iterator

CharacterSpan = tuple[int, int]
"""Where a piece of a text starts and ends."""

_BREAK = re.compile(r"""[.!?…]+["'”’)\]]*(?=\s|$)|[。！？]+|\n""")
_ABBREVIATION = re.compile(
    r"(?:\b(?i:mrs?|ms|dr|prof|st|mt|vs|approx|e\.g|i\.e)|(?<!\S)[A-HJ-Z]|\b[A-Z]\.[A-Z]|^\s*\d+)$"
)
_LONGEST_ABBREVIATION = 8

_QUOTED = re.compile(r'```.*?(?:```|\Z)|^[ \t]*>[^\n]*|"[^"]{20,}"|“[^”]{20,}”', re.DOTALL | re.MULTILINE)
_PASTE_FOLLOWS = re.compile(
    r"(?i)\b(?:translate|proofread|summari[sz]e|rewrite|rephrase|paraphrase|edit|correct|review|reply to|respond to"
    r"|wrote|writes|says|said|sent me|forwarded|following|(?:this|the|an?|his|her|their) "
    r"(?:e-?mail|message|text|letter|article|post|essay|story|poem|draft|note|paragraph))\b[^.:\n]{0,60}[:?]\s*?[:\n]"
    r"|\b(?:translate|proofread|summari[sz]e|rewrite|rephrase|paraphrase|wrote|writes|says|said|sent me|forwarded"
    r"|the following|this (?:e-?mail|message|text|letter|article|post|essay|story|poem|draft|paragraph|sentence))"
    r"\b[^.:\n]{0,60}:\s"
    r"|(?:^|\n)(?:dear \w[^\n,]{0,40},|(?:from|subject): )"
)


def sentence_spans(text: str) -> list[CharacterSpan]:
    """Return where each sentence starts and ends, without the space around it. A line's end is a sentence's end."""
    spans = []
    start = 0
    for found in _BREAK.finditer(text):
        before = text[max(start, found.start() - _LONGEST_ABBREVIATION) : found.start()]
        if found[0] == "." and _ABBREVIATION.search(before):
            continue
        spans.append(_trimmed(text, start, found.end()))
        start = found.end()
    spans.append(_trimmed(text, start, len(text)))
    return [(start, end) for start, end in spans if start < end]


def own_sentences(text: str) -> Iterator[CharacterSpan]:
    """Yield the sentences that are not mostly code or a quotation, up to where pasted text begins."""
    paste = _PASTE_FOLLOWS.search(text) if ":" in text or "dear " in text.lower() else None
    quotations = [found.span() for found in _QUOTED.finditer(text)]
    for start, end in sentence_spans(text):
        if paste and end > paste.start():
            return
        quoted = sum(max(min(end, last) - max(start, first), 0) for first, last in quotations)
        if 2 * quoted < end - start:
            yield start, end


def _trimmed(text: str, start: int, end: int) -> CharacterSpan:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())
