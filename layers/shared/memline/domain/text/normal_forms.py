"""Unicode normalisation in linear time."""

import unicodedata
from typing import Literal

import regex

# The two half-width kana marks are letters that decompose into combining marks.
_MARK = r"[\p{M}\uff9e\uff9f]"
_LONG_RUN = regex.compile(rf"{_MARK}{{30}}(?={_MARK})")
_GRAPHEME_JOINER = "\u034f"


def normalised(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Return the text in a normal form, breaking any run of combining marks after every 30, as UAX #15 advises.

    Python sorts such a run in quadratic time, and no language puts that many marks on one letter.
    """
    return text if text.isascii() else unicodedata.normalize(form, _LONG_RUN.sub(rf"\g<0>{_GRAPHEME_JOINER}", text))
