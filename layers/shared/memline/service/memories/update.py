"""Changing part of a memory."""

from typing import Any

from memline.domain import limits
from memline.domain.errors import InvalidInputError, NotFoundError, check_expected
from memline.domain.memory import Memory
from memline.domain.time import from_micros
from memline.domain.values import check_json
from memline.ports import Ports
from memline.ports.store import Write, get_one
from memline.service.indexing.reembedding import with_current_embedder
from memline.service.storage.idempotency import Idempotency, Step
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import load_records, rewrite
from memline.service.storage.new_memories import supply_vector
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import read_until_complete
from memline.wire.memories import UpdateRequest


def update_memory(ports: Ports, space: Space, request: UpdateRequest, idempotency: Idempotency) -> Memory:
    """Apply the patch to the current version. A replay changes nothing and returns the memory as it is now."""
    if request.vector:
        space = with_current_embedder(ports, space)
    scope, ref = space.scope, space.scope.ref(request.id)
    written: dict[int, Memory] = {}

    def step() -> Step:
        now = ports.clock.now()
        (old,) = load_records(ports.store, scope, [ref])
        current = _check_version(old.alive(now), request.expected_version)
        at = max(idempotency.at, old.at)
        memory = current.model_copy(update=_changes(current, request, at))
        new = old.succeeded_by(memory, at, now)
        writes: list[Write] = []
        if request.vector:
            space.check_width(len(request.vector), "vector")
            saved = get_one(ports.store, scope.key(Prefix.VECTORS, ref))
            writes.append(supply_vector(space, new, request.vector, saved))
        elif memory.content != current.content:
            space.check_embeds(ports.embedder, "vector")
            new.supplied = None
        written[new.sequence_number] = memory
        # "serial" is the stored name of the sequence number.
        return [*writes, *rewrite(space, old, new, now)], {"serial": new.sequence_number}

    if memory := written.get(sequence_number := idempotency.once(step)["serial"]):
        return memory
    # An earlier attempt made the change, and may still be committing it.
    record = read_until_complete(
        lambda: load_records(ports.store, scope, [ref])[0], lambda found: found.sequence_number >= sequence_number
    )
    return _check_version(record.alive(ports.clock.now()), None)


def _check_version(memory: Memory | None, expected: int | None) -> Memory:
    if memory is None:
        raise NotFoundError("there is no memory with this id", field="id")
    check_expected("expected_version", expected, memory.version)
    return memory


def _changes(current: Memory, request: UpdateRequest, at: int) -> dict[str, Any]:
    if current.citation and request.content not in (None, current.content):
        message = "is quoted from a document, so it cannot be changed here; ingest the changed document"
        raise InvalidInputError(message, code="cited_content", field="content")
    unset = set(request.unset)
    metadata = {key: value for key, value in (current.metadata | (request.metadata or {})).items() if key not in unset}
    try:
        check_json(metadata, levels=limits.METADATA_LEVELS, size=limits.METADATA_BYTES)
    except InvalidInputError as error:
        raise InvalidInputError(f"once merged, {error}", code=error.code, field="metadata", **error.details) from None
    return {
        "content": request.content or current.content,
        "metadata": metadata,
        "importance": current.importance if request.importance is None else request.importance,
        "expires_at": request.expires_at if request.changes_expiry else current.expires_at,
        "version": current.version + 1,
        "updated_at": from_micros(at),
    }
