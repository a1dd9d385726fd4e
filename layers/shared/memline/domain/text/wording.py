"""Whether two texts say the same. A cosine cannot tell: a correction is nearly as close as a repeat."""

import regex

from memline.domain.text.normal_forms import normalised

_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_CONTRACTIONS = [
    (regex.compile(pattern, regex.IGNORECASE), expanded)
    for pattern, expanded in (
        (r"\bcan(?:'t|not)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"\Bn't\b", " not"),
        (r"\b'm\b", " am"),
        (r"\b're\b", " are"),
        (r"\b've\b", " have"),
        (r"\b'll\b", " will"),
        (r"(?<=\b(?:it|he|she|that|there))'s\b", " is"),
    )
]
_TOKEN = regex.compile(r"\w+(?:,\w+)*|\S")
_FILLERS = frozenset({"the", "really", "actually", "please"})
_NEGATIONS = frozenset({"no", "not", "never"})


def wording(text: str) -> list[str]:
    """Return a text's words, numbers and signs in order, without what cannot change its meaning.

    That is spacing, the spelling of English contractions, a few filler words, most commas and capitals, and the
    final full stop or exclamation mark.
    """
    shouted = text.isupper()
    text = normalised("NFC", text).translate(_QUOTES).strip().rstrip(".!。！")
    for contraction, expanded in _CONTRACTIONS:
        text = contraction.sub(expanded, text)
    tokens = [token.lower() if shouted or not _case_matters(token) else token for token in _TOKEN.findall(text)]
    return [token for place, token in enumerate(tokens) if not _is_droppable(tokens, place)]


def _case_matters(token: str) -> bool:
    """Whether a token's case carries meaning, as it does in codes, units and abbreviations such as aB3x, mW and US."""
    plain = token.istitle() or (token.isupper() and len(token) > 2)
    return not (token.isalpha() and plain)


def _is_droppable(tokens: list[str], place: int) -> bool:
    """Whether a token is a comma or filler that can be dropped.

    Next to a negation it cannot: "no, peanuts" is not "no peanuts", nor is "not really" "not".
    """
    idle = tokens[place] == "," or tokens[place] in _FILLERS
    return idle and _NEGATIONS.isdisjoint(tokens[max(place - 1, 0) : place + 2])
