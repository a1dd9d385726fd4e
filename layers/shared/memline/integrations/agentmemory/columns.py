"""Between a list of records and Chroma's dict of columns."""

from typing import Any

from memline.integrations.agentmemory.records import MemoryDict

_ALWAYS = ("metadata", "document", "id")
_KEYS = (*_ALWAYS, "embedding", "distance")


def chroma_collection_to_list(collection: dict[str, Any] | list[MemoryDict]) -> list[MemoryDict]:
    if isinstance(collection, list):
        return collection
    columns = {key: column for key in _KEYS if (column := collection.get(f"{key}s")) is not None}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def list_to_chroma_collection(list: list[MemoryDict]) -> dict[str, Any]:
    columns = {key: [record[key] for record in list if key in record] for key in _KEYS}
    return {f"{key}s": column for key, column in columns.items() if column or key in _ALWAYS}
