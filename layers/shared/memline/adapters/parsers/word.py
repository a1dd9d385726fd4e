"""DOCX: the body's paragraphs and tables, with tracked changes accepted."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn

from memline.adapters.parsers.outline import from_blocks
from memline.domain import limits
from memline.domain.errors import InvalidInputError, over_limit
from memline.domain.text.chunking import Parsed

_HEADING = re.compile(r"heading (\d)", re.IGNORECASE)
_BODY_TEXT = 9
_OLE = b"\xd0\xcf\x11\xe0"
_LEFT_OUT = {qn("w:del"), qn("w:moveFrom"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"}


def parse_docx(data: bytes) -> Parsed:
    if data.startswith(_OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InvalidInputError("the file is encrypted; save it without a password", code="encrypted_document")
        raise InvalidInputError("the file is in an old Office format; save it as DOCX", code="unsupported_format")
    try:
        document = docx.Document(_unpacked(data))
        return from_blocks(_blocks(document.element.body, _heading_levels(document)))
    except InvalidInputError:
        raise
    except Exception as error:  # noqa: BLE001 - a damaged file can fail anywhere in the libraries
        message = f"the file is damaged, or is not DOCX ({type(error).__name__})"
        raise InvalidInputError(message, code="damaged_document") from None


def _unpacked(data: bytes) -> io.BytesIO:
    """Return the archive uncompressed. Each entry is read only up to the size that it states, which may be false."""
    flat = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(flat, "w") as copy:
        entries = list({entry.filename: entry for entry in archive.infolist()}.values())
        if sum(entry.file_size for entry in entries) > limits.EXPANDED_BYTES:
            raise over_limit("the archive expands past", limits.EXPANDED_BYTES, "bytes")
        if not any(entry.filename.startswith("word/") for entry in entries):
            raise InvalidInputError("the file is an archive, but not a Word document", code="unsupported_format")
        markup = 0
        for entry in entries:
            with archive.open(entry) as file:
                content = file.read(entry.file_size)
            if entry.filename.endswith((".xml", ".rels")) or b"<w:" in content[:1000]:
                markup += len(content)
            if markup > limits.EXPANDED_XML_BYTES:
                raise over_limit("the archive's XML expands past", limits.EXPANDED_XML_BYTES, "bytes")
            copy.writestr(entry.filename, content)
    return flat


def _outline_level(element: Any) -> int:
    found = element.find(f"{qn('w:pPr')}/{qn('w:outlineLvl')}")
    level = _BODY_TEXT if found is None else int(found.get(qn("w:val")))
    return level + 1 if level < _BODY_TEXT else 0


def _heading_levels(document: Any) -> dict[str, int]:
    """Return each style's heading level. It goes by names, since ids are translated, as in "berschrift1"."""
    return {
        style.style_id: int(named[1])
        if (named := _HEADING.fullmatch(style.name or ""))
        else _outline_level(style.element)
        for style in document.styles
    }


def _blocks(parent: Any, levels: dict[str, int]) -> Iterator[tuple[int, str]]:
    for element in parent:
        if element.tag == qn("w:p"):
            yield _outline_level(element) or levels.get(element.style, 0), "".join(_runs(element)).strip()
        elif element.tag == qn("w:tr"):
            cells = [" ".join(text for _, text in _blocks(cell, levels) if text) for cell in element]
            yield 0, " | ".join(filter(None, cells))
        elif element.tag not in _LEFT_OUT:
            yield from _blocks(element, levels)


def _runs(parent: Any) -> Iterator[str]:
    for element in parent:
        if element.tag not in _LEFT_OUT:
            if element.tag == qn("w:r"):
                yield element.text
            elif element.tag == qn("w:p"):
                yield "\n"
            yield from _runs(element)
