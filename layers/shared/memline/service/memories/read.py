"""Getting and listing memories. What is returned comes from the store."""

from memline.domain.filters.syntax import parse_filter
from memline.domain.memory import Memory
from memline.ports import Ports
from memline.service.cursors import AnswerBudget, from_cursor, to_cursor
from memline.service.indexing.embedding import InlineEmbedding, attach_vectors
from memline.service.memories.listing import FilteredListing
from memline.service.storage.memories import load_matching, load_records
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import chunks
from memline.wire.memories import Found, GetRequest, ListRequest, MemoryPage

_LOADED_AT_ONCE = 100
_EXAMINED_PER_PAGE = 5000


def get_memories(ports: Ports, space: Space, request: GetRequest) -> Found:
    scope, now = space.scope, ports.clock.now()
    records = load_records(ports.store, scope, map(scope.ref, dict.fromkeys(request.ids)))
    memories = [memory for record in records if (memory := record.alive(now))]
    if request.include_vectors:
        attach_vectors(ports, space, memories, InlineEmbedding(ports.embedder))
    fitting = list(filter(AnswerBudget().admits, memories))
    return Found(memories=fitting, remaining=[memory.id for memory in memories[len(fitting) :]] or None)


def list_memories(ports: Ports, space: Space, request: ListRequest) -> MemoryPage:
    """Return a page. Under a filter it may be short, or empty, and still have a `next`."""
    selection, now = parse_filter(request.filter), ports.clock.now()
    size = _LOADED_AT_ONCE if selection else min(request.limit + 1, _LOADED_AT_ONCE)
    position = from_cursor(request.order, request.cursor)
    budget, inline = AnswerBudget(), InlineEmbedding(ports.embedder)
    memories: list[Memory] = []
    listing = FilteredListing(ports, space, selection, request.order, size)
    for number, chunk in enumerate(chunks(listing.after(position), size)):
        if number * size >= _EXAMINED_PER_PAGE:
            return MemoryPage(memories=memories, next=to_cursor(request.order, position))
        refs = [ref for _, ref in chunk]
        found = list(map(load_matching(ports.store, space.scope, refs, selection, now).get, refs))
        if request.include_vectors:
            attach_vectors(
                ports, space, [memory for memory in found if memory][: request.limit - len(memories)], inline
            )
        for (place, _), memory in zip(chunk, found, strict=True):
            if memory:
                if len(memories) == request.limit or not budget.admits(memory):
                    return MemoryPage(memories=memories, next=to_cursor(request.order, position))
                memories.append(memory)
            position = place
    return MemoryPage(memories=memories, next=None)
