"""Printing. Stored text never reaches a terminal as control codes."""

import json
import re
from collections.abc import Sequence
from typing import Any

import click
from pydantic_core import to_jsonable_python

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

PLAIN_ENCODINGS = ("ascii", "utf-8", "utf-8-sig")
"""Commands say which encoding they read a file in, unless it is one of these."""


def one_line(text: str, width: int | None = None) -> str:
    line = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], " ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def as_text(text: str) -> str:
    """Escape control codes, except line breaks and tabs."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in "\n\t" else ascii(found[0])[1:-1], text)


def print_json(value: Any) -> None:
    click.echo(json.dumps(to_jsonable_python(value), indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[one_line(str(cell), 200) for cell in row] for row in (header, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header) - 1)]
    for number, row in enumerate(cells):
        line = "  ".join([*(cell.ljust(width) for cell, width in zip(row, widths, strict=False)), row[-1]])
        click.secho(line, bold=number == 0)


def note(message: str) -> None:
    click.echo(message, err=True)


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
