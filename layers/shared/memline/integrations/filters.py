"""Frameworks filter on a record's metadata alone, and Memline on the whole memory."""

from typing import Any

from memline.domain.errors import InvalidInputError

FilterDict = dict[str, Any]


def over_metadata(filter: FilterDict | None) -> FilterDict | None:
    """Turn {"topic": "food"} into {"metadata.topic": "food"}. What is malformed is left for the client to refuse."""
    if not isinstance(filter, dict | None):
        raise InvalidInputError("must be a MongoDB-style object", code="invalid_filter", field="filter")
    return _prefixed(filter) or None


def _prefixed(part: Any) -> Any:
    if isinstance(part, list):
        return list(map(_prefixed, part))
    if not isinstance(part, dict):
        return part
    return dict(
        (key, _prefixed(value)) if not isinstance(key, str) or key.startswith("$") else (f"metadata.{key}", value)
        for key, value in part.items()
    )
