"""A segment's second item: the values that filters test. It is read only when a filter or a merge needs it.

Each field is a column of JSON values, one line for each row, so that a filter parses only the fields that it names.
"""

import json
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memline.domain.filters.conditions import MISSING, Condition, Fields, Path, lookup
from memline.domain.values import canonical, dump_json

EncodedFields = dict[str, bytes]
"""One row's fields, each as JSON."""

_END_OF_VALUE, _END_OF_COLUMN = b"\n", b"\0"
"""JSON escapes both."""
_BYTES_PER_VALUE = 200


def encode_fields(fields: Fields) -> EncodedFields:
    return {name: dump_json(value) for name, value in fields.items()}


def pack_fields(rows: Sequence[EncodedFields]) -> bytes:
    """Return the item's body. A column starts with its name, and has an empty line where a row lacks the field."""
    names = sorted({name for row in rows for name in row})
    columns = (_END_OF_VALUE.join([name.encode(), *(row.get(name, b"") for row in rows)]) for name in names)
    return b"".join(_END_OF_COLUMN + column for column in columns)


def unpack_fields(body: bytes, count: int) -> list[EncodedFields]:
    rows: list[EncodedFields] = [{} for _ in range(count)]
    for column in body.split(_END_OF_COLUMN)[1:]:
        encoded_name, *values = column.split(_END_OF_VALUE)
        name = encoded_name.decode()
        for row, value in zip(rows, values, strict=True):
            if value:
                row[name] = value
    return rows


class Column:
    """What one path leads to in every row of a segment. A condition tests each distinct value only once."""

    def __init__(self, body: bytes, count: int, path: Path) -> None:
        name, *below = path
        _, found, rest = body.partition(_END_OF_COLUMN + name.encode() + _END_OF_VALUE)
        lines = rest.partition(_END_OF_COLUMN)[0].split(_END_OF_VALUE) if found else [b""] * count
        code_of = {b"": 0}
        self._codes = np.array([code_of.setdefault(line, len(code_of)) for line in lines], np.int32)
        distinct = b",".join(list(code_of)[1:])
        self._values = [MISSING, *(lookup(value, tuple(below)) for value in json.loads(b"[%b]" % distinct))]
        self.size = self._codes.nbytes + 2 * len(distinct) + _BYTES_PER_VALUE * len(self._values)

    @cached_property
    def _codes_by_value(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for code, value in enumerate(self._values):
            if value is not MISSING:
                found.setdefault(canonical(value), []).append(code)
        return found

    def mask(self, condition: Condition) -> NDArray[np.bool_]:
        if condition.operator == "$in":
            verdicts, known = np.zeros(len(self._values), np.bool_), self._codes_by_value
            verdicts[[code for choice in known.keys() & condition.choices for code in known[choice]]] = True
        else:
            verdicts = np.fromiter(map(condition.accepts, self._values), np.bool_, len(self._values))
        return verdicts[self._codes]
