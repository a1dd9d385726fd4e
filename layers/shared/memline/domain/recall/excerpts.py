"""Cuts a memory to the sentences that matter to a request."""

from collections.abc import Iterable, Mapping, Sequence

from memline.domain.ranking.keywords import Statistics
from memline.domain.recall.request import ParsedRequest
from memline.domain.statements.sentences import CharacterSpan, sentence_spans
from memline.domain.text.terms import term, words
from memline.domain.text.tokens import beginning, estimate_tokens

_READ_WHOLE = 1500
"""Characters. Of a longer text only the nearest passage is read, and what surrounds the request's rarest words."""

_AROUND_A_WORD = 300
_WORDS_LOOKED_FOR = 3
_SHORTEST_STEM, _LONGEST_ENDING = 4, 3
_IN_THE_NEAREST_PASSAGE = 0.25
_LONGEST_SENTENCE = 400
CHARACTERS_PER_TOKEN = 3.4
_GAP = " … "
_GAP_TOKENS = estimate_tokens(_GAP)


def word_shares(asked: ParsedRequest, statistics: Statistics) -> dict[str, float]:
    """Return the beginnings of the request's telling words, rarest first, each with its share of their rarity."""
    shares = dict(zip(asked.query.terms.tolist(), statistics.shares(asked.query.keywords).tolist(), strict=True))
    telling = [(shares[found], word) for word in words(asked.text) if (found := term(word)) in shares]
    return {_stem(word): share for share, word in sorted(telling, reverse=True)}


def by_relevance(text: str, wanted: Mapping[str, float], nearest: CharacterSpan | None) -> list[CharacterSpan]:
    """Return the text's sentences, best first; of two equals, the earlier.

    `wanted` is from `word_shares`, and `nearest` is the passage that is closest in meaning.
    """
    lower = text.lower()
    present = {stem: share for stem, share in wanted.items() if stem in lower}
    first, last = nearest or (0, len(text))

    def relevance(span: CharacterSpan) -> float:
        closeness = _IN_THE_NEAREST_PASSAGE if span[1] > first and span[0] < last else 0
        sentence = text[span[0] : span[1]].lower()
        return closeness + sum(share for stem, share in present.items() if stem in sentence)

    spans = [
        piece
        for start, end in _regions(text, [lower.find(stem) for stem in present][:_WORDS_LOOKED_FOR], nearest)
        for left, right in sentence_spans(text[start:end])
        for piece in _pieces(text, start + left, start + right)
    ]
    return sorted(spans, key=relevance, reverse=True)


def with_words(text: str, wanted: Iterable[str]) -> list[CharacterSpan]:
    """Return the sentences near the text's start that have any of the words."""
    spans = sentence_spans(text[:_READ_WHOLE])
    return [(start, end) for start, end in spans if any(map(text[start:end].lower().__contains__, wanted))]


def within_tokens(text: str, spans: Iterable[CharacterSpan], tokens: float) -> list[CharacterSpan]:
    """Return the first spans that fit together. If the very first is too long, return its beginning."""
    kept: list[CharacterSpan] = []
    for start, end in spans:
        cost = rough_tokens(text[start:end]) + _GAP_TOKENS
        if cost > tokens:
            short = "" if kept else beginning(text[start:end], int(tokens) - _GAP_TOKENS)
            return [(start, start + len(short))] if short else kept
        kept.append((start, end))
        tokens -= cost
    return kept


def rough_tokens(text: str) -> float:
    """Guess quickly, to share out a budget. The block makes the estimate that counts."""
    return len(text) / CHARACTERS_PER_TOKEN if text.isascii() else len(text.encode()) / 2


def excerpt(text: str, spans: Sequence[CharacterSpan]) -> str:
    """Return the spans in the text's order, with an ellipsis wherever something is left out between them."""
    if len(spans) == 1:
        return text[spans[0][0] : spans[0][1]]
    return _GAP.join(text[start:end] for start, end in _merged(text, spans))


def _stem(word: str) -> str:
    return word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)] if word.isalpha() else word


def _regions(text: str, places: Sequence[int], nearest: CharacterSpan | None) -> Sequence[CharacterSpan]:
    if len(text) <= _READ_WHOLE:
        return [(0, len(text))]
    around = [(place - _AROUND_A_WORD, place + _AROUND_A_WORD) for place in places]
    return _merged(text, (_widened(text, *span) for span in (nearest or (0, _READ_WHOLE), *around)))


def _widened(text: str, start: int, end: int) -> CharacterSpan:
    """Move both ends out to a sentence's end, if one is near."""
    start, end = min(max(start, 0), len(text)), min(end, len(text))
    before, after = max(start - _LONGEST_SENTENCE, 0), min(end + _LONGEST_SENTENCE, len(text))
    openings = [text.rfind(mark, before, start) + 1 for mark in (". ", "\n")]
    closings = [found + 1 for mark in (". ", "\n") if (found := text.find(mark, end, after)) >= 0]
    return max(before, *openings), min(closings, default=after)


def _pieces(text: str, start: int, end: int) -> Iterable[CharacterSpan]:
    """Break a sentence that runs on, at spaces where it has any."""
    while end - start > _LONGEST_SENTENCE:
        space = text.rfind(" ", start + _LONGEST_SENTENCE // 2, start + _LONGEST_SENTENCE)
        cut = space if space > 0 else start + _LONGEST_SENTENCE
        yield start, cut
        start = cut
    yield start, end


def _merged(text: str, spans: Iterable[CharacterSpan]) -> list[CharacterSpan]:
    merged: list[CharacterSpan] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
