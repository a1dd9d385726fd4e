"""A row of a table, or an object, as a memory. What is not one of its fields becomes its metadata."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from memline.client.transfer.readers.source import ImportSource
from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.domain.text.normal_forms import normalised
from memline.domain.values import canonical, is_number, load_json
from memline.settings import DEFAULT_SPACE
from memline.wire.fields import check_name
from memline.wire.problems import validate
from memline.wire.records import MemoryRecord

_TIMES = ("occurred_at", "expires_at", "created_at", "updated_at", "superseded_at")
_TEXTS = ("content", "id", "agent_id", "thread_id", "role", "author")
_NAMES = {
    **{field: (field,) for field in (*_TEXTS, *_TIMES, "importance", "metadata", "supersedes", "vector")},
    "content": ("content", "text", "memory", "document", "message", "note", "body"),
    "author": ("author", "speaker"),
    "occurred_at": ("occurred_at", "timestamp", "datetime", "date"),
}
"""The names that stand for each field, best first."""

TARGETS = (*_NAMES, "space")
_MISSING = {"", "-", "n/a", "#n/a", "na", "nan", "nat", "none", "null"}
_SHARE = re.compile(r"((?:\d*[.,])?\d+(?:e-\d+)?) ?(%?)", re.IGNORECASE)


def plain(name: str) -> str:
    """Return what is left of a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def fields_for(names: Iterable[str], columns: Mapping[str, str]) -> dict[str, str]:
    """Return the field of each name that has one. `columns` has the caller's choices, by plain name."""
    free = {plain(name): name for name in reversed(list(names))}
    chosen = {free.pop(name): field for name, field in columns.items() if name in free}
    found = {name: field for name, field in chosen.items() if field != "metadata"}
    for field, candidates in _NAMES.items():
        if field not in found.values() and (
            name := next((free[p] for c in candidates if (p := plain(c)) in free), None)
        ):
            found[name] = field
    return found


def names_content(name: str, columns: Mapping[str, str]) -> bool:
    return "content" in fields_for([name], columns).values()


class RowReader:
    """Reads one file's rows. A row without an id gets one from its content, so a repeated import adds nothing."""

    def __init__(self, source: ImportSource) -> None:
        self._source = source
        self._seen: Counter[str] = Counter()
        self._fields: tuple[tuple[str, ...], dict[str, str]] = ((), {})
        self._user: object = None

    def memory(self, row: Any, blank: object = ...) -> tuple[str, MemoryRecord]:
        """Return the row's space and its memory. A `blank` value is left out of the metadata."""
        if isinstance(row, InvalidInputError):
            raise row
        if not isinstance(row := {"content": row} if isinstance(row, str) else row, dict):
            raise InvalidInputError("must be an object or a text")
        if self._fields[0] != (names := tuple(row)):
            self._fields = names, fields_for(names, self._source.columns)
            self._source.columns_met |= self._source.columns.keys() & map(plain, names)
        known = self._fields[1]
        fields = {
            field: self._value(field, name, row[name])
            for name, field in known.items()
            if not _is_missing(field, row[name])
        }
        if "content" not in fields:
            hint = "" if "content" in known.values() else "; name its key with --column KEY=content"
            raise InvalidInputError(f"has no content{hint}")
        space = self._space(fields.pop("space", None), row, chosen="space" in known.values())
        if extra := {name: value for name, value in row.items() if name not in known and value != blank}:
            fields["metadata"] = _merged(fields.get("metadata", {}), extra)
        record = validate(MemoryRecord, {"id": "-", **fields})
        if "id" not in fields:
            said = digest(space if "space" in known.values() else "", canonical(record.line()))
            self._seen[said] += 1
            record.id = digest(said, self._seen[said])
        return space, record

    def _space(self, named: object, row: dict[str, Any], *, chosen: bool) -> str:
        if chosen:
            return check_name(named, "space")
        self._user = self._user or row.get("user_id")
        if row.get("user_id") not in (None, self._user):
            self._source.note("Several users' memories go into one space. --column user_id=space gives each their own.")
        return self._source.space or DEFAULT_SPACE

    def _value(self, field: str, name: str, value: Any) -> Any:
        try:
            if field in _TIMES:
                return self._source.times.read(value)
            if field in (*_TEXTS, "space"):
                return str(value) if is_number(value) else value
            if field == "importance":
                return _share(value)
            if field == "supersedes" and isinstance(value, str) and not value.startswith("["):
                return [value]
            return load_json(value) if isinstance(value, str) else value
        except InvalidInputError as error:
            raise InvalidInputError(error.message, code=error.code, field=name) from None


def _is_missing(field: str, value: Any) -> bool:
    """Whether a value is empty. A placeholder such as "N/A" counts as empty, except in a text field."""
    return value in (None, "") or (field not in (*_TEXTS, "space") and str(value).strip().lower() in _MISSING)


def _share(value: Any) -> Any:
    if isinstance(value, str) and (found := _SHARE.fullmatch(normalised("NFKC", value).strip())):
        value = float(found[1].replace(",", ".") + ("e-2" if found[2] else ""))
    if not (is_number(value) and 0 <= value <= 1):
        raise InvalidInputError(
            f"{str(value)[:40]!r} is not from 0 to 1; --column importance=metadata keeps it as it is"
        )
    return value


def _merged(metadata: Any, extra: dict[str, Any]) -> Any:
    if not isinstance(metadata, dict):
        return metadata
    if twice := [name for name in extra if name in metadata and metadata[name] != extra[name]]:
        raise InvalidInputError("is also in metadata, with another value", field=twice[0])
    return metadata | extra
