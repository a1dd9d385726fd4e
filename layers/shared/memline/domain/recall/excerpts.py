"""Cuts a memory to the sentences that matter to a request."""

import re
from collections.abc import Iterable, Mapping, Sequence

from memline.domain.ranking.keywords import Statistics
from memline.domain.recall.intent import ParsedRequest
from memline.domain.recall.sentences import sentence_spans
from memline.domain.text.passages import TokenOffsets
from memline.domain.text.terms import term, words
from memline.domain.text.tokens import MOST_CHARACTERS_PER_TOKEN, beginning, estimate_tokens

READ_WHOLE = 4000
"""Characters. Of a longer text only the nearest passage is read, and what surrounds the request's words."""

_AROUND_A_WORD = 300
_WORDS_LOOKED_FOR = 8
_IN_THE_NEAREST_PASSAGE = 0.25
_LONGEST_SENTENCE = 400
_GAP = " … "


def word_shares(asked: ParsedRequest, statistics: Statistics) -> dict[str, float]:
    """Return the request's telling words, each with its share of their rarity."""
    rarity = statistics.rarity()
    shares = dict(zip(asked.query.terms.tolist(), (rarity / max(rarity.sum(), 1e-9)).tolist(), strict=True))
    return {word: shares[term(word)] for word in words(asked.text) if term(word) in shares}


def by_relevance(text: str, wanted: Mapping[str, float], nearest: TokenOffsets | None) -> list[TokenOffsets]:
    """Return the text's sentences, best first; of two equals, the earlier.

    `wanted` gives each of the request's words its share, and `nearest` is the passage that is closest in meaning.
    """
    shares = {term(word): share for word, share in wanted.items()}
    first, last = nearest or (0, len(text))

    def relevance(span: TokenOffsets) -> float:
        found = shares.keys() & map(term, words(text[span[0] : span[1]]))
        closeness = _IN_THE_NEAREST_PASSAGE if span[1] > first and span[0] < last else 0
        return sum(shares[known] for known in found) + closeness

    spans = [
        piece
        for start, end in _regions(text, wanted, nearest)
        for left, right in sentence_spans(text[start:end])
        for piece in _pieces(text, start + left, start + right)
    ]
    return sorted(spans, key=relevance, reverse=True)


def with_words(text: str, wanted: Iterable[str]) -> list[TokenOffsets]:
    """Return the sentences near the text's start that have any of the words."""
    terms = set(map(term, wanted))
    spans = sentence_spans(text[:READ_WHOLE])
    return [(start, end) for start, end in spans if not terms.isdisjoint(map(term, words(text[start:end])))]


def within_tokens(text: str, spans: Iterable[TokenOffsets], tokens: int) -> list[TokenOffsets]:
    """Return the first spans that fit together. If the very first is too long, return its beginning."""
    kept: list[TokenOffsets] = []
    for start, end in spans:
        cost = estimate_tokens(text[start:end]) + estimate_tokens(_GAP)
        if cost > tokens:
            short = beginning(text[start:end], tokens - 2 * estimate_tokens(_GAP)) if not kept else ""
            return [(start, start + len(short))] if short else kept
        kept.append((start, end))
        tokens -= cost
    return kept


def fits_whole(text: str, tokens: int) -> bool:
    return len(text) <= tokens or (len(text) <= tokens * MOST_CHARACTERS_PER_TOKEN and estimate_tokens(text) <= tokens)


def excerpt(text: str, spans: Iterable[TokenOffsets]) -> str:
    """Return the spans in the text's order, with an ellipsis wherever something is left out between them."""
    return _GAP.join(text[start:end] for start, end in _merged(text, spans))


def _regions(text: str, wanted: Mapping[str, float], nearest: TokenOffsets | None) -> Sequence[TokenOffsets]:
    if len(text) <= READ_WHOLE:
        return [(0, len(text))]
    regions = [nearest or (0, READ_WHOLE // 2)]
    for word in sorted(wanted, key=wanted.__getitem__, reverse=True)[:_WORDS_LOOKED_FOR]:
        if found := re.search(re.escape(word), text, re.IGNORECASE):
            start = text.rfind("\n", max(found.start() - _AROUND_A_WORD, 0), found.start()) + 1
            regions.append((max(start, found.start() - _AROUND_A_WORD), min(found.end() + _AROUND_A_WORD, len(text))))
    return _merged(text, regions)


def _pieces(text: str, start: int, end: int) -> Iterable[TokenOffsets]:
    """Break a sentence that runs on, at spaces where it has any."""
    while end - start > _LONGEST_SENTENCE:
        space = text.rfind(" ", start + _LONGEST_SENTENCE // 2, start + _LONGEST_SENTENCE)
        cut = space if space > 0 else start + _LONGEST_SENTENCE
        yield start, cut
        start = cut
    yield start, end


def _merged(text: str, spans: Iterable[TokenOffsets]) -> list[TokenOffsets]:
    merged: list[TokenOffsets] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
