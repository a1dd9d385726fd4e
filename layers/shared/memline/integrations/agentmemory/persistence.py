"""Exporting and importing every category."""

import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

from memline.decoding import decode
from memline.domain.errors import InvalidInputError
from memline.domain.values import load_json
from memline.integrations.agentmemory.client import category_named, get_client
from memline.integrations.agentmemory.main import wipe_all_memories
from memline.integrations.agentmemory.records import MemoryDict, to_metadata
from memline.integrations.agentmemory.tracing import traced
from memline.wire.memories import NewMemory
from memline.wire.problems import validate

FilePath = str | os.PathLike[str]


@traced
def export_memory_to_json(include_embeddings: bool = True, *, debug: bool = False) -> dict[str, list[MemoryDict]]:
    return {
        memories.name: [
            memories.record(memory, include_embeddings)
            for memory in memories.listed(order="-id", vectors=bool(include_embeddings))
        ]
        for memories in get_client().list_collections()
    }


@traced
def export_memory_to_file(
    path: FilePath = "./memory.json", include_embeddings: bool = True, *, debug: bool = False
) -> None:
    """Write the file whole, or leave the one that was there."""
    text, target = json.dumps(export_memory_to_json(include_embeddings)), Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        (draft := Path(folder, target.name)).write_text(text)
        draft.replace(target)


@traced
def import_json_to_memory(data: dict[str, list[MemoryDict]], replace: bool = True, *, debug: bool = False) -> None:
    """Store the records with their ids and times. `replace` first wipes every category, once all have been checked."""
    if not isinstance(data, dict):
        raise InvalidInputError("must map each category to a list of records", field="data")
    checked = [(category_named(name), _memories(name, records)) for name, records in data.items()]
    for memories, new in checked:
        memories.check_widths(new)
    if replace:
        wipe_all_memories()
    for memories, new in checked:
        memories.put(new)


@traced
def import_file_to_memory(path: FilePath = "./memory.json", replace: bool = True, *, debug: bool = False) -> None:
    import_json_to_memory(load_json(decode(Path(path).read_bytes()).text, field=str(path)), replace)


def _memories(category: str, records: Any) -> list[NewMemory]:
    if not isinstance(records, list):
        raise InvalidInputError("must be a list of records", field=category)
    memories = [_memory(category, position, record) for position, record in enumerate(records)]
    return list({memory.id: memory for memory in memories}.values())


def _memory(category: str, position: int, record: Any) -> NewMemory:
    match record:
        case {"document": document, "id": str() | int() as memory_id}:
            now = time.time()
            metadata = {"created_at": now, "updated_at": now} | to_metadata(record.get("metadata"))
            fields = {
                "content": document,
                "id": str(memory_id),
                "metadata": metadata,
                "vector": record.get("embedding"),
            }
            return validate(NewMemory, fields, within=(category, position))
    raise InvalidInputError("must have a document and an id", field=f"{category}[{position}]")
