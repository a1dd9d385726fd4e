"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from memline.client.transfer.readers.rows import RowReader, fields_for, plain
from memline.client.transfer.readers.source import ImportSource, Line, attempt, unreadable
from memline.domain import limits
from memline.domain.errors import InvalidInputError

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_LINES_ABOVE_HEADER = 50


class _Header(NamedTuple):
    known: int
    filled: int
    lines_above: int
    delimiter: str


def read_table(source: ImportSource) -> Iterator[Line]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.IMPORT_RECORD_CHARACTERS))
    header, rows = _find_header(source), RowReader(source)
    options: dict[str, Any] = {"delimiter": header.delimiter, "skipinitialspace": True}
    # Tab-separated text often has no quoting, and then a cell may well start with a quotation mark.
    if header.delimiter == "\t" and any(isinstance(cells, csv.Error) for _, cells in _cells(source, header, options)):
        options["quoting"] = csv.QUOTE_NONE
    names: list[str] = []
    for number, cells in _cells(source, header, options):
        if isinstance(cells, csv.Error):
            raise unreadable(f"line {number:,}: a quotation mark is not closed, or is not doubled inside its cell")
        if not names:
            names, titles = _names(cells, number), list(map(plain, cells))
        elif any(cells) and cells != ["```"] and list(map(plain, cells)) != titles:
            yield attempt(number, partial(_memory, rows, names, cells))


def _cells(
    source: ImportSource, header: _Header, options: dict[str, Any]
) -> Iterator[tuple[int, list[str] | csv.Error]]:
    with source.open() as file:
        reader, number = csv.reader(islice(file, header.lines_above, None), strict=True, **options), header.lines_above
        try:
            for cells in reader:
                yield number + 1, [cell.strip().strip("\ufeff\x1a") for cell in cells]
                number = header.lines_above + reader.line_num
        except csv.Error as error:
            yield number + 1, error


def _find_header(source: ImportSource) -> _Header:
    """Return the header: the line that names the most fields, because a title can look like a header of one column."""
    with source.open() as file:
        lines = [file.readline(limits.METADATA_BYTES) for _ in range(_LINES_ABOVE_HEADER)]
    found = []
    for above, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line.strip("\n")], delimiter=delimiter, skipinitialspace=True), [])
            if "content" in (known := fields_for(cells, source.columns)).values():
                filled = sum(bool(cell.strip()) for cell in cells)
                found.append(_Header(len(known), filled, above, delimiter if len(cells) > 1 else _NO_DELIMITER))
    if not found:
        first = next((line.strip()[:80] for line in lines if line.strip()), "")
        hint = "name it with --column NAME=content, or for a document use memline ingest"
        raise unreadable(f"no column is called content or text (the file starts with {first!r}); {hint}")
    return max(found, key=lambda h: (h.known, h.filled, -h.lines_above, h.delimiter != _NO_DELIMITER))


def _names(cells: list[str], number: int) -> list[str]:
    """Return the columns' names in lower case with underscores, as they become keys of metadata."""
    spelt = (re.sub(r"^metadata\.", "", re.sub(r"[\s_-]+", "_", cell.lower())) for cell in cells)
    names = [name or f"column_{position}" for position, name in enumerate(spelt, 1)]
    if twice := [name for position, name in enumerate(names) if name in names[:position]]:
        raise unreadable(f"line {number:,}: two columns are called {twice[0][:80]}")
    return names


def _memory(rows: RowReader, names: list[str], cells: list[str]) -> Any:
    if any(cells[len(names) :]):
        raise InvalidInputError(f"has {len(cells)} cells, and the header has {len(names)}; put text in quotation marks")
    if len(cells) == 1 < len(names):  # A footnote must not pass for a memory.
        raise InvalidInputError(f"has 1 cell, and the header has {len(names)}")
    return rows.memory(dict(zip_longest(names, cells[: len(names)], fillvalue="")), blank="")
