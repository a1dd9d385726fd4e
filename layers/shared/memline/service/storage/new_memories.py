"""Makes the stored record of a new memory, and checks it against its space's vectors."""

from collections.abc import Sequence

from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.domain.memory import DEFAULT_IMPORTANCE, Citation, Memory
from memline.domain.time import Clock, from_micros
from memline.domain.vectors import check_vector
from memline.ports import Ports
from memline.ports.store import Item, Write
from memline.service.storage.memories import StoredRecord
from memline.service.storage.spaces import Space
from memline.service.storage.vectors import put_vectors
from memline.wire.memories import NewMemory

SUPPLIED = "supplied"


def check_and_set_embedder(
    ports: Ports, space: Space, memories: Sequence[NewMemory], embedder: str | None, at: int
) -> Space:
    """Check that the memories fit the space's embedder and width, and return the space.

    A space that has no memories yet takes its embedder and width from these.
    """
    vectors = [memory.vector or [] for memory in memories]
    if all(vectors) and embedder != ports.embedder.name:
        prepared = space.with_embedder_if_unset(embedder or SUPPLIED, len(vectors[0]), at, supplied=True)
    else:
        prepared = space.with_embedder_if_unset(ports.embedder.name, ports.embedder.width, at)
    if embedder is not None:
        prepared.check_embedder(embedder)
    for position, vector in enumerate(vectors):
        if vector:
            prepared.check_width(len(vector), f"memories[{position}].vector")
        else:
            prepared.check_embeds(ports.embedder, f"memories[{position}].vector")
    return prepared


def check_and_set_text_embedder(ports: Ports, space: Space, at: int, field: str) -> Space:
    """Check that the service can embed text for this space, as it must for memories that it makes, and return it."""
    prepared = space.with_embedder_if_unset(ports.embedder.name, ports.embedder.width, at)
    if prepared.supplied:
        message = "needs a space that embeds text, and this one holds vectors that its callers supply"
        raise InvalidInputError(message, code="vector_required", field=field)
    return prepared


def new_memory_record(
    old: StoredRecord, given: NewMemory, memory_id: str, at: int, clock: Clock, citation: Citation | None = None
) -> StoredRecord:
    """Return the record that holds a new memory in the place of whatever was there."""
    at, replaced, stamp = max(at, old.at), old.alive(clock.now()), clock.stamp()
    memory = _memory(given, memory_id, old.version + 1, at, replaced)
    memory.citation = citation
    kept = {} if replaced else {"arrival": stamp, "held": False, "moved_to": None, "also_held_by": None}
    new = old.emptied().succeeded_by(memory, at, stamp, supplied=None, superseded_at=None, **kept)
    # An add that was delayed in the queue may have been superseded meanwhile.
    if old.superseded_at is not None and old.superseded_at > at:
        return new.superseded(old.superseded_at, stamp)
    return new


def supply_vector(space: Space, record: StoredRecord, vector: Sequence[float], over: Item | None) -> Write:
    """Make the caller's vector the record's own, and return the write that saves it."""
    rows = check_vector(vector)[None]
    record.supplied, record.supplied_in_epoch = digest(rows.tobytes()), space.epoch or None
    return put_vectors(space, record, rows, over)


def _memory(given: NewMemory, memory_id: str, version: int, at: int, replaced: Memory | None) -> Memory:
    return Memory.model_validate(
        {
            **vars(given),
            "id": memory_id,
            "metadata": given.metadata or {},
            "importance": DEFAULT_IMPORTANCE if given.importance is None else given.importance,
            "vector": None,
            "supersedes": given.supersedes or None,
            "version": version,
            "created_at": replaced.created_at if replaced else from_micros(at),
            "updated_at": from_micros(at),
        }
    )
