"""AutoGen's `MemoryContent` as a memory, and back."""

import json
from contextlib import suppress
from typing import Annotated, Any

from autogen_core.memory import MemoryContent, MemoryMimeType
from pydantic import TypeAdapter

from memline.domain import limits
from memline.domain.errors import InvalidInputError
from memline.domain.values import is_number
from memline.wire.fields import exact_json
from memline.wire.problems import validate
from memline.wire.queries import Hit

_FORM = "_autogen"
"""The metadata key under which anything but plain text says what it was."""

_NOT_TEXT = ("image/", "audio/", "video/", MemoryMimeType.BINARY.value)
_OBJECT: TypeAdapter[Any] = TypeAdapter(Annotated[Any, exact_json(limits.CONTENT_BYTES, limits.MESSAGE_LEVELS)])


def text_of(content: MemoryContent) -> str:
    if not isinstance(content.content, str | dict) or _mime_type(content).startswith(_NOT_TEXT):
        raise InvalidInputError("must be text, Markdown or JSON, not bytes or an image", field="content")
    if isinstance(content.content, str):
        return content.content
    return json.dumps(validate(_OBJECT, content.content, within=("content",)), ensure_ascii=False)


def to_memory(content: MemoryContent) -> dict[str, Any]:
    metadata = dict(content.metadata or {})
    if _FORM in metadata:
        raise InvalidInputError("is reserved", field=f"metadata.{_FORM}")
    form = {"mime_type": _mime_type(content), "object": isinstance(content.content, dict)}
    if form != {"mime_type": MemoryMimeType.TEXT.value, "object": False}:
        metadata[_FORM] = form
    memory_id, importance = metadata.get("id"), metadata.get("importance")
    return {
        "content": text_of(content),
        "id": str(memory_id) if isinstance(memory_id, int) else memory_id,
        "metadata": metadata,
        "importance": importance if is_number(importance) and 0 <= metadata["importance"] <= 1 else None,
    }


def from_hit(hit: Hit) -> MemoryContent:
    metadata = hit.metadata | {"id": hit.id, "score": hit.similarity}
    content: str | dict[str, Any] = hit.content
    mime_type: str = MemoryMimeType.TEXT.value
    match metadata.pop(_FORM, None):
        case {"mime_type": str(mime_type), "object": True}:
            with suppress(ValueError):  # Another client may have changed the text since.
                content = parsed if isinstance(parsed := json.loads(hit.content), dict) else content
        case {"mime_type": str(mime_type)}:
            pass
    known = {member.value: member for member in MemoryMimeType}
    return MemoryContent(content=content, mime_type=known.get(mime_type, mime_type), metadata=metadata)


def _mime_type(content: MemoryContent) -> str:
    return content.mime_type if isinstance(content.mime_type, str) else content.mime_type.value
