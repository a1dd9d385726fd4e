"""Memories' fields as filter tokens in one OpenSearch keyword field, and filters as queries over those tokens.

A token is a hash of the space and the field's path, then a letter for its kind, then the value. As all tokens share
one field, which is stored under the name `facts`, no metadata can grow the mapping.
"""

import re
import struct
import sys
from collections.abc import Iterator
from typing import Any

from memline.domain.digest import digest
from memline.domain.filters.conditions import AllOf, AnyOf, Condition, Fields, Filter, Not, Path
from memline.domain.values import canonical, is_number

Query = dict[str, Any]

_EXISTS, _EQUALS, _MEMBER, _NUMBER, _TEXT, _CUT = "xemntc"
_TEXT_KEPT = 1000
_LONGEST_BOUND = 100
_LONGEST_PATTERN = 30
_EXACT_IN_A_DOUBLE = 2**53
_NOTHING: Query = {"match_none": {}}


def filter_tokens(scope: str, fields: Fields) -> list[str]:
    return sorted({token for name, value in fields.items() for token in _filter_tokens(scope, (name,), value)})


def _stem(scope: str, path: Path) -> str:
    return digest(scope, *path)[:20]


def _filter_tokens(scope: str, path: Path, value: Any) -> Iterator[str]:
    stem = _stem(scope, path)
    yield stem + _EXISTS
    yield stem + _EQUALS + digest(canonical(value))
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _filter_tokens(scope, (*path, key), child)
    elif isinstance(value, list):
        yield from (stem + _MEMBER + digest(canonical(member)) for member in value)
    elif isinstance(value, str):
        yield stem + _TEXT + value[:_TEXT_KEPT]
        if len(value) > _TEXT_KEPT:
            yield stem + _CUT
    elif is_number(value):
        yield stem + _NUMBER + _ordered(value)


def _ordered(number: float) -> str:
    """Return hex digits that sort as the numbers do."""
    clamped = float(max(-sys.float_info.max, min(number, sys.float_info.max))) + 0.0  # -0.0 becomes 0.0.
    (bits,) = struct.unpack(">Q", struct.pack(">d", clamped))
    return f"{bits ^ (2**64 - 1 if clamped < 0 else 2**63):016x}"


def compile_filter(scope: str, filter: Filter, *, generous: bool = True) -> Query:
    """Return a query that matches at least what the filter does or, when not generous, at most that."""
    match filter:
        case Condition():
            return _condition(_stem(scope, filter.path), filter, generous)
        case AllOf(parts):
            return {"bool": {"filter": [compile_filter(scope, part, generous=generous) for part in parts]}}
        case AnyOf(parts):
            return _either([compile_filter(scope, part, generous=generous) for part in parts])
        case Not(part):
            return {"bool": {"must_not": [compile_filter(scope, part, generous=not generous)]}}


def _either(queries: list[Query]) -> Query:
    return {"bool": {"should": queries, "minimum_should_match": 1}}


def _condition(stem: str, condition: Condition, generous: bool) -> Query:
    if condition.operator == "$exists":
        return {"term": {"facts": stem + _EXISTS}}
    if condition.operator not in ("$in", "$contains"):
        return _comparison(stem, condition.operator, condition.operand, generous)
    kind = _EQUALS if condition.operator == "$in" else _MEMBER
    queries: list[Query] = [{"terms": {"facts": [stem + kind + digest(choice) for choice in condition.choices]}}]
    if condition.operator == "$contains" and isinstance(needle := condition.operand, str):
        if generous or len(needle) <= _LONGEST_PATTERN:
            literal = re.sub(r"[\\*?]", r"\\\g<0>", needle[:_LONGEST_PATTERN])
            queries.append({"wildcard": {"facts": {"value": f"{stem}{_TEXT}*{literal}*"}}})
        if generous:
            queries.append({"term": {"facts": stem + _CUT}})
    return _either(queries)


def _comparison(stem: str, operator: str, operand: Any, generous: bool) -> Query:
    text = isinstance(operand, str)
    kind = _TEXT if text else _NUMBER
    lower, upper = {"gte": stem + kind}, {"lt": stem + chr(ord(kind) + 1)}
    if not (len(operand) <= _LONGEST_BOUND if text else abs(operand) < _EXACT_IN_A_DOUBLE):
        return {"range": {"facts": lower | upper}} if generous else _NOTHING
    bound = {operator[1:]: stem + kind + (operand if text else _ordered(operand))}
    return {"range": {"facts": bound | (upper if operator.startswith("$g") else lower)}}
