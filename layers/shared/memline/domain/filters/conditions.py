"""What a filter means. An index may return too many matches, and `matches` has the last word."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

from memline.domain.values import canonical, is_number

TIME_FIELDS = ("occurred_at", "expires_at", "created_at", "updated_at", "superseded_at")
FIELDS = ("id", "content", "agent_id", "thread_id", "role", "author", "document", "importance", "version", *TIME_FIELDS)
COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
MISSING: Final = object()

_ESCAPED_IN_JSON = re.compile(r'["\\\x00-\x1f]')
_CLUES_WORTH_TRYING = 10

Path = tuple[str, ...]
Fields = Mapping[str, Any]
"""A memory as filters see it: absent fields are left out, and times are microseconds."""


@dataclass(frozen=True)
class Condition:
    """One test of one field: `$in`, `$exists`, `$contains` or a comparison. Other operators are reduced to these."""

    path: Path
    operator: str
    operand: Any = None

    @cached_property
    def choices(self) -> frozenset[str]:
        """The canonical forms of the values that this condition looks for."""
        return frozenset(map(canonical, self.operand if self.operator == "$in" else [self.operand]))

    def accepts(self, value: Any) -> bool:
        if value is MISSING:
            return False
        if self.operator == "$exists":
            return True
        if self.operator == "$in":
            return canonical(value) in self.choices
        both_text = isinstance(value, str) and isinstance(self.operand, str)
        if self.operator == "$contains":
            if isinstance(value, list):
                return not self.choices.isdisjoint(map(canonical, value))
            return both_text and self.operand in value
        comparable = both_text or (is_number(value) and is_number(self.operand))
        return comparable and bool(COMPARISONS[self.operator](value, self.operand))


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class Not:
    part: "Filter"


Filter = Condition | AllOf | AnyOf | Not


def fields_named(filter: Filter) -> list[str]:
    match filter:
        case Condition():
            return [filter.path[0]]
        case Not(part):
            return fields_named(part)
        case AllOf(parts) | AnyOf(parts):
            return [name for part in parts for name in fields_named(part)]


def clues(filter: Filter) -> list[list[bytes]]:
    """Return groups of byte strings, such that the JSON of any matching memory contains one from each group.

    This lets a scan skip most records without parsing them.
    """
    match filter:
        case Condition(operator="$in" | "$contains"):
            texts = filter.operand if filter.operator == "$in" else [filter.operand]
            literal = all(isinstance(text, str) and not _ESCAPED_IN_JSON.search(text) for text in texts)
            return [[text.encode() for text in texts]] if literal and len(texts) <= _CLUES_WORTH_TRYING else []
        case AllOf(parts):
            return [group for part in parts for group in clues(part)]
    return []


def lookup(fields: Fields, path: Path) -> Any:
    """Follow a path through objects, never through lists."""
    value: Any = fields
    for key in path:
        if not isinstance(value, dict) or key not in value:
            return MISSING
        value = value[key]
    return value


def matches(filter: Filter, fields: Fields) -> bool:
    match filter:
        case Condition():
            return filter.accepts(lookup(fields, filter.path))
        case AllOf(parts):
            return all(matches(part, fields) for part in parts)
        case AnyOf(parts):
            return any(matches(part, fields) for part in parts)
        case Not(part):
            return not matches(part, fields)
