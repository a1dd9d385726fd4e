"""PDF: the text of each page."""

import io
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pypdf import PdfReader
from pypdf.errors import DependencyError, LimitReachedError

from memline.domain import limits
from memline.domain.errors import InvalidInputError, over_limit
from memline.domain.text.chunking import Parsed, TextSpan

_FULL_LINE = 0.85
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff]")

# Its warnings quote the file, and logs outlive documents.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def parse_pdf(data: bytes, pause: Callable[[], None]) -> Parsed:
    with _reading("the file"):
        reader = PdfReader(io.BytesIO(data))
        # One that only restricts printing or editing opens with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise InvalidInputError("the PDF is encrypted; save it without a password", code="encrypted_document")
        if (pages := len(reader.pages)) > limits.DOCUMENT_PAGES:
            raise over_limit("the PDF has more than", limits.DOCUMENT_PAGES, "pages")
    texts, sections, position = [], [], 0
    for number in range(1, pages + 1):
        pause()
        with _reading(f"page {number}"):
            text = _with_paragraphs(_cleaned(reader.pages[number - 1].extract_text()))
        texts.append(text)
        sections.append(TextSpan(position, position + len(text), page=number))
        if (position := position + len(text) + 1) > limits.DOCUMENT_CHARACTERS:
            raise over_limit("its text is longer than", limits.DOCUMENT_CHARACTERS, "characters")
    if not any(texts):
        message = "the PDF has no text, so it is probably a scan; add a text layer with an OCR program"
        raise InvalidInputError(message, code="no_text")
    return Parsed("\f".join(texts), sections, pages, texts.count(""))


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError:
        raise
    except DependencyError as error:
        raise ImportError from error
    except LimitReachedError:
        raise InvalidInputError(f"{what} expands past the PDF reader's limits", code="limit_exceeded") from None
    except Exception as error:  # noqa: BLE001 - a damaged file can fail anywhere in the library
        message = f"{what} is damaged, or is not PDF ({type(error).__name__})"
        raise InvalidInputError(message, code="damaged_document") from None


def _cleaned(text: str) -> str:
    """Spell out ligatures, or a search for "office" would miss it."""
    return _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), _NOT_TEXT.sub(" ", text)).strip()


def _with_paragraphs(text: str) -> str:
    """Add blank lines between paragraphs.

    A PDF has only lines, so a short one that ends a sentence ends a paragraph.
    """
    lines = [line.rstrip() for line in text.split("\n")]
    short = _FULL_LINE * max(map(len, lines))
    ends_paragraph = tuple(".!?。")
    return "\n".join(
        f"{line}\n" if len(line) < short and line.endswith(ends_paragraph) else line for line in lines
    ).strip()
