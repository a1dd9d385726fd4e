"""Importing a space's record and its memories. What is already there stands, unless the caller overwrites it."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from memline.domain.errors import InvalidInputError
from memline.domain.facts.sources import sentence_hashes
from memline.domain.memory import DEFAULT_IMPORTANCE, Memory
from memline.domain.ranking.word_vectors import is_packed_words
from memline.domain.time import Clock, from_micros, to_micros
from memline.domain.vectors import check_vector
from memline.ports import Ports
from memline.ports.store import MAX_WRITES, Write
from memline.service.storage.memories import StoredRecord, load_records, rewrite
from memline.service.storage.new_memories import SUPPLIED, check_and_set_embedder, supply_vector
from memline.service.storage.spaces import Space, open_space
from memline.service.storage.transactions import retry_on_conflict
from memline.service.storage.vectors import Embedded, load_embedded, put_vectors
from memline.wire.records import ExportedMemory
from memline.wire.transfer import ImportMemories, ImportRequest, ImportSpace, Outcome, Outcomes

M = TypeVar("M", bound=ExportedMemory)

WRITES_PER_MEMORY = 6
_LOADED_AT_ONCE = MAX_WRITES // 4
_NEVER = StoredRecord().at
_BOOKKEEPING = {"version", "created_at", "updated_at"}


def import_space(ports: Ports, space: Space, request: ImportSpace) -> Outcomes:
    record = request.record

    def bind(current: Space) -> Space:
        current, embedder = current.created(at := to_micros(record.created_at)), record.embedder or SUPPLIED
        if record.width and record.supplied and embedder != ports.embedder.name:
            current = current.with_embedder_if_unset(embedder, record.width, at, supplied=True)
            current.check_embedder(embedder)
            current.check_width(record.width, "width")
        elif record.width:
            current = current.with_embedder_if_unset(ports.embedder.name, ports.embedder.width, at)
            current.check_embeds(ports.embedder, "vector")
        return current

    bind(space) if request.dry_run else open_space(ports.store, space, bind)
    return Outcomes(outcomes=["created" if space.created_at is None else "unchanged"])


def admit(ports: Ports, space: Space, memories: Sequence[M], request: ImportRequest) -> tuple[Space, list[M]]:
    """Check the memories against the space. Return the space, and the memories without vectors that it cannot use."""
    embedder = request.embedder
    usable = embedder == ports.embedder.name and space.embedder in (None, embedder)
    if embedder is not None and not usable and not space.supplied:
        embedder, memories = None, [m.model_copy(update={"vector": None, "embedding_base64": None}) for m in memories]
    now = ports.clock.now()

    def bind(current: Space) -> Space:
        return check_and_set_embedder(ports, current, memories, embedder, now) if memories else current.created(now)

    return bind(space) if request.dry_run else open_space(ports.store, space, bind), list(memories)


def restored(old: StoredRecord, given: ExportedMemory, request: ImportRequest, clock: Clock) -> StoredRecord:
    """Return the record that holds the memory with its own times. An overwritten one's version never goes back."""
    stamp = clock.stamp()
    version = max(given.version or 1, old.version + 1 if request.overwrite else 1)
    created_at = given.created_at or given.updated_at or from_micros(stamp)
    # In a file from another product, a memory may come after the one that supersedes it.
    outdated = None if given.version or old.superseded_at is None else from_micros(old.superseded_at)
    memory = Memory.model_validate(
        {
            **vars(given),
            "metadata": given.metadata or {},
            "importance": DEFAULT_IMPORTANCE if given.importance is None else given.importance,
            "vector": None,
            "supersedes": given.supersedes or None,
            "superseded_at": given.superseded_at or outdated,
            "version": version,
            "created_at": created_at,
            "updated_at": given.updated_at or created_at,
        }
    )
    return old.emptied().succeeded_by(
        memory,
        stamp if request.overwrite else min(to_micros(memory.updated_at), stamp),
        stamp,
        arrival=to_micros(given.arrived_at) if given.arrived_at else stamp,
        supplied=None,
        sentences_read=sentence_hashes(memory) if given.read_for_facts else old.sentences_read,
        superseded_at=to_micros(memory.superseded_at) if memory.superseded_at else None,
        **({} if old.alive(clock.now()) else {"held": False, "moved_to": None, "also_held_by": None}),
    )


def restoring(
    space: Space, old: Embedded, new: StoredRecord, given: ExportedMemory, request: ImportRequest, now: int
) -> list[Write]:
    """Return the writes that store the record, with the vectors that spare the indexer its work."""
    writes: list[Write] = []
    if given.vector:
        writes.append(supply_vector(space, new, given.vector, old.saved))
    elif given.embedding_base64 and request.embedder == space.embedder:
        if len(given.embedding_base64) % (4 * space.width):
            raise InvalidInputError(f"must hold vectors of {space.width} numbers", field="embedding_base64")
        rows = np.frombuffer(given.embedding_base64, "<f4").reshape(-1, space.width)
        if given.word_vectors_base64 and not is_packed_words(given.word_vectors_base64, space.width):
            raise InvalidInputError(f"is not from a model that is {space.width} wide", field="word_vectors_base64")
        vectors = np.array(list(map(check_vector, rows)))
        writes.append(put_vectors(space, new, vectors, old.saved, given.word_vectors_base64))
    return [*writes, *rewrite(space, old.record, new, now)]


def import_memories(ports: Ports, space: Space, request: ImportMemories) -> Outcomes:
    """Import the memories. Safe to repeat, because those already written are then found unchanged."""
    space, memories = admit(ports, space, request.records, request)
    outcomes: list[Outcome] = []
    while rest := memories[len(outcomes) :]:
        outcomes += retry_on_conflict(partial(_commit_some, ports, space, rest[:_LOADED_AT_ONCE], request))
    for memory, outcome in zip(memories, outcomes, strict=True):
        # An export says which memories are superseded. Any other file only says which ones supersede them.
        if memory.supersedes and memory.version is None and outcome != "kept" and not request.dry_run:
            retry_on_conflict(partial(_supersede, ports, space, memory.supersedes))
    return Outcomes(outcomes=outcomes)


def _commit_some(
    ports: Ports, space: Space, memories: Sequence[ExportedMemory], request: ImportRequest
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    writes: list[Write] = []
    loaded = load_embedded(ports.store, space, [space.scope.ref(memory.id) for memory in memories])
    for given, old in zip(memories, loaded, strict=True):
        now = ports.clock.now()
        new = restored(old.record, given, request, ports.clock)
        outcome = import_outcome(old, new, given, request, now)
        if request.writes(outcome):
            if len(writes) + len(own := restoring(space, old, new, given, request, now)) > MAX_WRITES:
                break
            writes += own
        outcomes.append(outcome)
    if writes:
        ports.store.commit(writes)
    return outcomes


def import_outcome(
    old: Embedded, new: StoredRecord, given: ExportedMemory, request: ImportRequest, now: int
) -> Outcome:
    """Decide what becomes of an imported memory, by comparing it with what the space has under its id."""
    stored = old.record.alive(now)
    same_content = stored and new.memory and _content_json(stored) == _content_json(new.memory)
    same = bool(same_content and _same_vector(old, given))
    return request.outcome(known=old.record.at != _NEVER, alive=bool(stored), same=same)


def _content_json(memory: Memory) -> str:
    return memory.model_dump_json(exclude=_BOOKKEEPING)


def _same_vector(old: Embedded, given: ExportedMemory) -> bool:
    return not given.vector or (old.vectors is not None and np.array_equal(old.vectors, [check_vector(given.vector)]))


def _supersede(ports: Ports, space: Space, ids: Sequence[str]) -> None:
    records, now = load_records(ports.store, space.scope, set(map(space.scope.ref, ids))), ports.clock.now()
    current = [old for old in records if old.superseded_at is None]
    if writes := [
        write for old in current for write in rewrite(space, old, old.superseded(ports.clock.stamp(), now), now)
    ]:
        ports.store.commit(writes)
