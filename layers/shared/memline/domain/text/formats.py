"""The file formats that a document can have."""

from typing import Literal

Format = Literal["pdf", "docx", "html", "markdown", "text"]


SUFFIXES: dict[str, Format] = {
    ".pdf": "pdf",
    ".docx": "docx",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst"), "text"),
}
