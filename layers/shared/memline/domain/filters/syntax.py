"""Turns a MongoDB-style filter into a tree, or says what is wrong with it."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from memline.domain import limits
from memline.domain.errors import InvalidInputError, over_limit
from memline.domain.filters.conditions import (
    COMPARISONS,
    FIELDS,
    TIME_FIELDS,
    AllOf,
    AnyOf,
    Condition,
    Filter,
    Not,
    Path,
)
from memline.domain.time import parse_time, to_micros
from memline.domain.values import check_json, is_number

_IDS_LEFT_OUT = 200
_CONNECTIVES = ("$and", "$or", "$not")
_OPERATORS = ("$eq", "$ne", *COMPARISONS, "$in", "$nin", "$exists", "$contains", "$not")


def parse_filter(source: dict[str, Any] | None) -> Filter | None:
    """Return the filter's tree, or None for one that is absent or empty."""
    if not source:
        return None
    check_json(source, levels=2 * limits.FILTER_LEVELS + limits.METADATA_LEVELS + 2, size=limits.METADATA_BYTES)
    return _Parser().clauses(source, "", 1)


def _refuse(message: str, where: str) -> InvalidInputError:
    return InvalidInputError(message, code="invalid_filter", field=where)


def _hint(word: str, known: Sequence[str], otherwise: str) -> str:
    close = get_close_matches(word, known, n=1, cutoff=0.75)
    return f"did you mean {close[0]}?" if close else otherwise


def _path(name: str, where: str) -> Path:
    path = tuple(name.split("."))
    if name in FIELDS or (path[0] == "metadata" and len(path) > 1 and all(path)):
        return path
    if name.startswith("$"):
        raise _refuse(f"unknown operator here; {_hint(name, _CONNECTIVES, 'use $and, $or, $not or a field')}", where)
    if path[0] == "metadata":
        raise _refuse("name a key, as in metadata.topic", where)
    raise _refuse(f"unknown field; {_hint(name, FIELDS, f'for a metadata key, write metadata.{name}')}", where)


def _operand(path: Path, value: Any, where: str) -> Any:
    if path[0] not in TIME_FIELDS:
        return value
    try:
        return to_micros(parse_time(value))
    except InvalidInputError as error:
        raise _refuse(error.message, where) from None


def _all(parts: list[Filter]) -> Filter:
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))


def _check_level(level: int) -> None:
    if level > limits.FILTER_LEVELS:
        raise over_limit("is nested deeper than", limits.FILTER_LEVELS, "levels")


class _Parser:
    def __init__(self) -> None:
        self._conditions = 0

    def clauses(self, source: Any, where: str, level: int) -> Filter:
        _check_level(level)
        # An empty clause would match everything, which a forget must never do by accident.
        if not isinstance(source, dict) or not source:
            raise _refuse("must be an object with at least one condition", where)
        return _all([self._clause(name, value, f"{where}.{name}", level) for name, value in source.items()])

    def _clause(self, name: str, value: Any, where: str, level: int) -> Filter:
        if name == "$not":
            return Not(self.clauses(value, where, level + 1))
        if name in ("$and", "$or"):
            if not isinstance(value, list) or not value:
                raise _refuse("must be a list of at least one filter", where)
            parts = tuple(self.clauses(part, f"{where}[{n}]", level + 1) for n, part in enumerate(value))
            return AllOf(parts) if name == "$and" else AnyOf(parts)
        return self._tests(_path(name, where), value, where, level)

    def _tests(self, path: Path, value: Any, where: str, level: int) -> Filter:
        _check_level(level)
        if not (isinstance(value, dict) and any(key.startswith("$") for key in value)):
            return self._test(path, "$eq", value, where, level)
        return _all([self._test(path, name, operand, f"{where}.{name}", level) for name, operand in value.items()])

    def _test(self, path: Path, name: str, operand: Any, where: str, level: int) -> Filter:
        if name not in _OPERATORS:
            raise _refuse(f"unknown operator; {_hint(name, _OPERATORS, 'use ' + ', '.join(_OPERATORS))}", where)
        if name == "$not":
            return Not(self._tests(path, operand, where, level + 1))
        self._conditions += 1
        if self._conditions > limits.FILTER_CONDITIONS:
            raise over_limit("has more than", limits.FILTER_CONDITIONS, "conditions")
        return _condition(path, name, operand, where)


def _condition(path: Path, name: str, operand: Any, where: str) -> Filter:
    if name == "$exists":
        if not isinstance(operand, bool):
            raise _refuse("must be true or false", where)
        return Condition(path, name) if operand else Not(Condition(path, name))
    if name == "$contains":
        if path[0] in TIME_FIELDS:
            raise _refuse("does not apply to a time; use $gte and $lt", where)
        return Condition(path, name, operand)
    if name in COMPARISONS:
        if not (isinstance(operand, str) or is_number(operand)):
            raise _refuse("must be a number or text", where)
        return Condition(path, name, _operand(path, operand, where))
    values = [operand] if name in ("$eq", "$ne") else operand
    if not isinstance(values, list):
        raise _refuse("must be a list", where)
    if len(values) > limits.FILTER_VALUES:
        raise over_limit("has more than", limits.FILTER_VALUES, "values", field=where)
    member = Condition(path, "$in", [_operand(path, value, where) for value in values])
    return member if name in ("$eq", "$in") else Not(member)


def all_of(*filters: dict[str, Any] | None) -> dict[str, Any] | None:
    """Return a filter that requires all of these. It adds a level of nesting only if two name the same field."""
    given = [filter for filter in filters if filter]
    merged = {key: value for filter in given for key, value in filter.items()}
    return (merged or None) if len(merged) == sum(map(len, given)) else {"$and": given}


def without_ids(filter: dict[str, Any] | None, ids: Sequence[str]) -> tuple[dict[str, Any] | None, int]:
    """Return a filter that also leaves out the last of the ids, and how many: none, if the given one is at a limit."""
    last = list(ids[-_IDS_LEFT_OUT:])
    narrower = all_of(filter, {"id": {"$nin": last}} if last else None)
    try:
        parse_filter(narrower)
    except InvalidInputError:
        return filter, 0
    return narrower, len(last)
