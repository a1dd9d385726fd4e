"""Creating, finding, changing and deleting memories. No function changes what it is given."""

import math
import time
from contextlib import suppress

from memline.client.memories import Numbers
from memline.domain import limits
from memline.domain.errors import InvalidInputError, NotFoundError
from memline.domain.filters.conditions import matches
from memline.domain.filters.syntax import parse_filter
from memline.domain.values import cut, is_number
from memline.integrations.agentmemory.category import bound
from memline.integrations.agentmemory.client import category_named, get_client
from memline.integrations.agentmemory.records import NOVEL_KEYS, MemoryDict, MetadataDict, to_filter, to_metadata
from memline.integrations.agentmemory.tracing import traced
from memline.wire.memories import NewMemory, Order
from memline.wire.problems import validate

MemoryId = str | int


def new_memory(
    text: str, metadata: MetadataDict | None, embedding: Numbers | None = None, id: MemoryId | None = None
) -> NewMemory:
    now = time.time()
    stamped = to_metadata(metadata) | {"created_at": now, "updated_at": now}
    fields = {"content": text, "metadata": stamped, "vector": embedding, "id": None if id is None else str(id)}
    return validate(NewMemory, fields)


@traced
def create_memory(
    category: str,
    text: str,
    metadata: MetadataDict | None = None,
    embedding: Numbers | None = None,
    id: MemoryId | None = None,
    *,
    debug: bool = False,
) -> MemoryId:
    """Store a memory, in the place of any with that id. Return its id."""
    memories, memory = category_named(category), new_memory(text, metadata, embedding, id)
    if id is None:
        id = memories.next_id()
        memories.add([memory.model_copy(update={"id": id})])
    else:
        memories.put([memory])
    return id


@traced
def create_unique_memory(
    category: str, content: str, metadata: MetadataDict | None = None, similarity: float = 0.95, *, debug: bool = False
) -> None:
    """Store a memory, marked as novel or as related to a novel one whose distance is at most 1 - `similarity`."""
    twins = category_named(category).search(content, 1, to_filter(novel=True), far=bound(1 - similarity))
    marks = dict.fromkeys(NOVEL_KEYS, str(not twins))
    for twin, _ in twins:
        marks |= {"related_to": twin.id, "related_document": cut(twin.content, limits.METADATA_BYTES // 2)}
    create_memory(category, content, {**(metadata or {}), **marks})


@traced
def search_memory(
    category: str,
    search_text: str,
    n_results: float = 5,
    filter_metadata: MetadataDict | None = None,
    contains_text: str | None = None,
    include_embeddings: bool = True,
    include_distances: bool = True,
    max_distance: float | None = None,
    min_distance: float | None = None,
    novel: bool = False,
    *,
    unique: bool = False,
    debug: bool = False,
) -> list[MemoryDict]:
    """Return the nearest memories among those within the bounds. A `max_distance` of 1 or more is no bound."""
    memories, filter = category_named(category), to_filter(filter_metadata, contains_text, novel=novel or unique)
    near, far = max(min_distance or 0, 0), bound(max_distance)
    found = memories.search(
        search_text, _count(n_results), filter, near=near, far=far, vectors=bool(include_embeddings)
    )
    return [memories.record(memory, include_embeddings, away if include_distances else None) for memory, away in found]


@traced
def get_memory(
    category: str, id: MemoryId, include_embeddings: bool = True, *, debug: bool = False
) -> MemoryDict | None:
    memories = category_named(category)
    memory = memories.find(id, vectors=bool(include_embeddings))
    return None if memory is None else memories.record(memory, include_embeddings)


@traced
def get_memories(
    category: str,
    sort_order: str = "desc",
    contains_text: str | None = None,
    filter_metadata: MetadataDict | None = None,
    n_results: float = 20,
    include_embeddings: bool = True,
    novel: bool = False,
    *,
    unique: bool = False,
    debug: bool = False,
) -> list[MemoryDict]:
    """Return memories in the order of their ids, as text."""
    if sort_order not in ("asc", "desc"):
        raise InvalidInputError("must be asc or desc", field="sort_order")
    memories, filter = category_named(category), to_filter(filter_metadata, contains_text, novel=novel or unique)
    order: Order = "-id" if sort_order == "desc" else "id"
    found = memories.listed(filter, order, most=_count(n_results), vectors=bool(include_embeddings))
    return [memories.record(memory, include_embeddings) for memory in found]


@traced
def update_memory(
    category: str,
    id: MemoryId,
    text: str | None = None,
    metadata: MetadataDict | None = None,
    embedding: Numbers | None = None,
    *,
    debug: bool = False,
) -> None:
    """Replace the text or the embedding, and merge in the metadata. A missing id is ignored."""
    if text is None and metadata is None and embedding is None:
        raise InvalidInputError("No text or metadata provided")
    memories, changes = category_named(category), to_metadata(metadata) | {"updated_at": time.time()}
    if memory := memories.find(id):
        with suppress(NotFoundError):
            memories.client.update(memories.space, memory.id, content=text, metadata=changes, vector=embedding)


@traced
def delete_memory(category: str, id: MemoryId, *, debug: bool = False) -> None:
    memories = category_named(category)
    if memory := memories.find(id):
        memories.client.forget(memories.space, memory.id)


@traced
def delete_memories(
    category: str, document: str | None = None, metadata: MetadataDict | None = None, *, debug: bool = False
) -> bool:
    """Delete the memories that contain the text, and those that match the metadata. Return True."""
    if document == "" or metadata == {}:
        field = "document" if document == "" else "metadata"
        raise InvalidInputError("must not be empty; to delete everything, use wipe_category", field=field)
    memories = category_named(category)
    if either := [part for part in (to_filter(contains_text=document), to_filter(metadata)) if part]:
        memories.client.forget(memories.space, filter={"$or": either})
    return True


@traced
def delete_similar_memories(
    category: str, content: str, similarity_threshold: float = 0.95, *, debug: bool = False
) -> bool:
    """Delete every memory whose distance is below 1 - `similarity_threshold`. Return whether there was one."""
    memories, far = category_named(category), 1 - similarity_threshold
    ids = [memory.id for memory, away in memories.search(content, math.inf, None, far=far) if away < far]
    return bool(ids) and memories.client.forget(memories.space, ids).forgotten > 0


@traced
def memory_exists(
    category: str, id: MemoryId, includes_metadata: MetadataDict | None = None, *, debug: bool = False
) -> bool:
    memory, wanted = category_named(category).find(id), parse_filter(to_filter(includes_metadata))
    return memory is not None and (wanted is None or matches(wanted, {"metadata": memory.metadata}))


@traced
def count_memories(category: str, novel: bool = False, *, unique: bool = False, debug: bool = False) -> int:
    memories = category_named(category)
    return sum(1 for _ in memories.listed(to_filter(novel=True))) if novel or unique else memories.count()


@traced
def wipe_category(category: str, *, debug: bool = False) -> None:
    category_named(category).wipe()


@traced
def wipe_all_memories(*, debug: bool = False) -> None:
    """Erase every category. The tenant's other spaces stay."""
    for memories in get_client().list_collections():
        memories.wipe()


def _count(n_results: float) -> float:
    if not is_number(n_results) or not n_results >= 0:
        raise InvalidInputError("must be a number, 0 or more", field="n_results")
    return n_results
