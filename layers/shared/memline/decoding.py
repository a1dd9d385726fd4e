"""Text files as people save them: UTF-8, UTF-16 or UTF-32, with or without a mark, or Windows-1252."""

import codecs
import io
import re
from typing import BinaryIO

from memline.domain.errors import InvalidInputError
from memline.domain.limits import MIB

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")
_RUN_OF_ACCENTS = re.compile("[\xc0-\xff]{4}")
_SAMPLE = 4096
_STRAY_CONTROLS = 2


def _refuse(cause: str) -> InvalidInputError:
    return InvalidInputError(cause, code="unreadable_text")


def find_encoding(file: BinaryIO, declared: str | None = None) -> str:
    """Return the encoding in which the whole file can be read, or say why there is none. A mark outranks `declared`."""
    file.seek(0)
    start = file.read(_SAMPLE)
    named = next((name for mark, name in _MARKS if start.startswith(mark)), None) or declared or _unmarked_wide(start)
    encoding = named or "utf-8"
    try:
        controls = len(_BINARY.findall(start.decode(encoding, "replace")))
        line, wide = _first_fault(file, encoding)
    except UnicodeError:
        advice = "; name its byte order, as in utf-16-le" if encoding.lower().startswith(("utf", "u16", "u32")) else ""
        raise _refuse(f"the file cannot be read as {encoding[:40]}{advice}") from None
    except (LookupError, ValueError):
        raise _refuse(f"{encoding[:40]} is not the name of an encoding") from None
    if controls > _STRAY_CONTROLS + len(start) // 200:
        raise _refuse("the file is not text")
    if line is not None and not (named or wide) and _is_western(file):
        return "cp1252"
    if line is not None:
        raise _refuse(f"line {line:,} is not {encoding.removesuffix('-sig').upper()}; save the file as UTF-8")
    return encoding


def decode(data: bytes, declared: str | None = None) -> str:
    """Return the text, with every line ending as a line feed."""
    file = io.BytesIO(data)
    return data.decode(find_encoding(file, declared)).replace("\r\n", "\n").replace("\r", "\n")


def _unmarked_wide(start: bytes) -> str | None:
    even, odd, half = start[::2].count(0), start[1::2].count(0), len(start) // 2
    return "utf-16-le" if odd > half / 2 > even * 5 else "utf-16-be" if even > half / 2 > odd * 5 else None


def _first_fault(file: BinaryIO, encoding: str) -> tuple[int | None, bool]:
    """Return the first line that does not decode, and whether characters beyond ASCII did before it."""
    decoder, line, wide = codecs.getincrementaldecoder(encoding)(), 1, False
    file.seek(0)
    while True:
        block = file.read(MIB)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            return line + before.count(b"\n"), wide or not before.isascii()
        line, wide = line + text.count("\n"), wide or not text.isascii()
        if not block:
            return None, wide


def _is_western(file: BinaryIO) -> bool:
    """Nearly any bytes decode as Windows-1252. Cyrillic, Greek or Japanese then shows as whole words of accents."""
    file.seek(0)
    while block := file.read(MIB):
        text = block.decode("cp1252", "replace")
        if "\ufffd" in text or _RUN_OF_ACCENTS.search(text):
            return False
    return True
