"""Reads the text of a document's file."""

from collections.abc import Callable
from typing import Protocol

from memline.domain.text.chunking import Parsed
from memline.domain.text.formats import Format


class DocumentParser(Protocol):
    def find_format(self, data: bytes, filename: str | None, encoding: str | None) -> Format:
        """Return the file's format, or raise `InvalidInputError` for one that is not supported."""

    def parse(self, data: bytes, format: Format, encoding: str | None, pause: Callable[[], None]) -> Parsed:
        """Return the text and its sections, or raise the cause. `pause` is called between pages, and may raise."""
