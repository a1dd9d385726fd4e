"""Memline's own export."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from memline.client.transfer.kinds import KINDS
from memline.client.transfer.readers.json_items import json_items
from memline.client.transfer.readers.source import ImportSource, Line, attempt, unreadable
from memline.domain.errors import InvalidInputError
from memline.wire.problems import validate
from memline.wire.records import END, EXPORT, VERSION, ExportRecord, SpaceRecord

_MODELS = {model.named(): model for kind in KINDS.values() if kind.export for model in (kind.record, *kind.parts)}


def _kind(value: Any) -> str | None:
    return kind if isinstance(value, dict) and isinstance(kind := value.get("kind"), str) else None


def read_export(source: ImportSource) -> Iterator[Line]:
    """Yield an export's lines. A space that the caller names renames the export's only one, or picks one of several."""
    items = json_items(source)
    number, header, _ = next(items, (1, None, None))
    space, found, ended, several = None, False, False, _spaces_in(header) != 1
    for number, value, _ in items:
        if ended:
            raise unreadable(f"line {number:,}: the export has ended before this; import each export by itself")
        if ended := _kind(value) == END:
            continue
        line = attempt(number, partial(_record, value))
        if _kind(value) == SpaceRecord.named():
            if not isinstance(line.record, SpaceRecord):
                raise unreadable(f"line {number:,}: {line.record}")
            if space and not several:
                raise unreadable(f"line {number:,}: a second space, where the first line says that there is one")
            space = line.record.name if several else source.space or line.record.name
            found |= source.space in (None, space)
        if space is None:
            raise unreadable(f"line {number:,}: a space's record must come before what it holds")
        if source.space in (None, space):
            yield line._replace(space=space)
    if not ended:
        yield Line(number + 1, "", InvalidInputError("the export is cut short here: its last line is missing"))
    if source.space and not found:
        raise unreadable(f"the export has no space {source.space}")


def _spaces_in(header: Any) -> object:
    if _kind(header) != EXPORT or type(version := header.get("version")) is not int or version < 1:
        raise unreadable("line 1: an export starts with its kind and version")
    if version > VERSION:
        message = f"the export has format {version}, and this Memline reads up to {VERSION}; upgrade Memline"
        raise InvalidInputError(message, code="newer_export")
    return header.get("spaces")


def _record(value: Any) -> tuple[str, ExportRecord]:
    if isinstance(value, InvalidInputError):
        raise value
    if (model := _MODELS.get(_kind(value) or "")) is None:
        raise InvalidInputError(f"must be one of {', '.join(_MODELS)}; a newer Memline may know others", field="kind")
    return "", validate(model, value)
