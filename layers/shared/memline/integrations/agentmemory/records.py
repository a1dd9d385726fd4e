"""agentmemory's flat metadata and Chroma's filters, in Memline's terms."""

import re
from typing import Any

from memline.domain.errors import InvalidInputError
from memline.domain.filters.syntax import all_of
from memline.domain.memory import Memory
from memline.integrations.filters import FilterDict, over_metadata

MemoryDict = dict[str, Any]
MetadataDict = dict[str, Any]

NOVEL_KEYS = ("novel", "unique")
"""The names in 0.4.8 and in 0.3.1. Both are written, and either counts."""

_ESCAPES = {"%": "%25", ".": "%2E"}
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}


def to_metadata(metadata: MetadataDict | None) -> MetadataDict:
    if not isinstance(metadata, dict | None):
        raise InvalidInputError("must be a dict", field="metadata")
    return {_escaped(key): _flat(value) for key, value in (metadata or {}).items()}


def to_record(memory: Memory, embedding: list[float] | None = None, distance: float | None = None) -> MemoryDict:
    metadata = {re.sub("%25|%2E", lambda found: _UNESCAPES[found[0]], key): v for key, v in memory.metadata.items()}
    asked = {name: value for name, value in (("embedding", embedding), ("distance", distance)) if value is not None}
    return {"metadata": metadata, "document": memory.content, **asked, "id": memory.id}


def to_filter(
    where: MetadataDict | None = None, contains_text: str | None = None, *, novel: bool = False
) -> FilterDict | None:
    if not isinstance(where, dict | None):
        raise InvalidInputError("must be a dict", code="invalid_filter", field="filter_metadata")
    return all_of(
        over_metadata(_where(where)),
        {"content": {"$contains": contains_text}} if contains_text else None,
        {"$or": [{f"metadata.{key}": "True"} for key in NOVEL_KEYS]} if novel else None,
    )


def _where(part: Any) -> Any:
    if isinstance(part, list):
        return list(map(_where, part))
    if not isinstance(part, dict):
        return part
    return {_escaped(key): _where(value) if key in ("$and", "$or") else _test(value) for key, value in part.items()}


def _test(value: Any) -> Any:
    if not (isinstance(value, dict) and any(str(key).startswith("$") for key in value)):
        return _flat(value)
    tests = {
        name: list(map(_flat, operand)) if isinstance(operand, list) and name in ("$in", "$nin") else _flat(operand)
        for name, operand in value.items()
    }
    # In Chroma, a record without the key fails a negation too.
    return tests | {"$exists": True} if tests.keys() & {"$ne", "$nin"} else tests


def _flat(value: Any) -> Any:
    return str(value) if isinstance(value, bool | dict | list) else value


def _escaped(key: Any) -> Any:
    """Escape the dots in a metadata key, which a filter would otherwise read as a path."""
    return key.translate(str.maketrans(_ESCAPES)) if isinstance(key, str) else key
