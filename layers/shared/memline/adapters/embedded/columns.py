"""Evaluates filters over a whole space at once. Each distinct value of a field is tested only once."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memline.domain.filters.conditions import MISSING, AllOf, AnyOf, Condition, Fields, Filter, Not, Path, lookup
from memline.domain.values import canonical

SlotMask = NDArray[np.bool_]
FieldReader = Callable[[int], Iterator[tuple[str, Fields]]]
"""Yields the ref and fields of every memory written after a sequence number."""

_COLUMNS_KEPT = 64
"""More are kept if one filter names more, as it can when the service adds its own conditions to a caller's."""


class _Column:
    """One field of every memory: its distinct values, and for each slot a code that says which it has."""

    def __init__(self) -> None:
        self.seq = 0
        self.codes = np.zeros(0, np.int32)
        self._values: list[Any] = [MISSING]
        self._code_of: dict[str, int] = {}

    def set(self, slot: int, value: Any) -> None:
        if value is not MISSING:
            self.codes[slot] = code = self._code_of.setdefault(canonical(value), len(self._values))
            if code == len(self._values):
                self._values.append(value)

    def mask(self, condition: Condition) -> SlotMask:
        if condition.operator == "$in":
            verdicts = np.zeros(len(self._values), np.bool_)
            verdicts[[self._code_of[choice] for choice in condition.choices if choice in self._code_of]] = True
        else:
            verdicts = np.fromiter(map(condition.accepts, self._values), np.bool_, len(self._values))
        return verdicts[self.codes]


class Columns:
    """The fields that recent filters have named, read when first needed."""

    def __init__(self) -> None:
        self._columns: OrderedDict[Path, _Column] = OrderedDict()
        self._latest: tuple[Filter, int, SlotMask] | None = None

    def mask(self, filter: Filter, slots: Mapping[str, int], length: int, seq: int, read: FieldReader) -> SlotMask:
        # By identity, because filters that differ only in 1 and true compare equal.
        if self._latest and self._latest[0] is filter and self._latest[1] == seq:
            return self._latest[2]
        paths = set(_paths(filter))
        for path in paths:
            self._columns.setdefault(path, _Column())
            self._columns.move_to_end(path)
        while len(self._columns) > max(_COLUMNS_KEPT, len(paths)):
            self._columns.popitem(last=False)
        if behind := {path: column for path in paths if (column := self._columns[path]).seq < seq}:
            for column in behind.values():
                column.codes = np.pad(column.codes, (0, length - len(column.codes)))
            for ref, fields in read(min(column.seq for column in behind.values())):
                for path, column in behind.items():
                    column.set(slots[ref], lookup(fields, path))
            for column in behind.values():
                column.seq = seq
        self._latest = filter, seq, self._evaluate(filter)
        return self._latest[2]

    def _evaluate(self, filter: Filter) -> SlotMask:
        mask: SlotMask
        match filter:
            case Condition():
                mask = self._columns[filter.path].mask(filter)
            case AllOf(parts):
                mask = np.logical_and.reduce([self._evaluate(part) for part in parts])
            case AnyOf(parts):
                mask = np.logical_or.reduce([self._evaluate(part) for part in parts])
            case Not(part):
                mask = ~self._evaluate(part)
        return mask


def _paths(filter: Filter) -> Iterator[Path]:
    if isinstance(filter, Condition):
        yield filter.path
    else:
        for part in (filter.part,) if isinstance(filter, Not) else filter.parts:
            yield from _paths(part)
