"""Adding and replacing memories."""

import time
from itertools import chain
from typing import NamedTuple

from memline.ports import Ports
from memline.ports.store import Item, Write
from memline.service.indexing.reembedding import with_current_embedder
from memline.service.memories.duplicates import find_duplicates
from memline.service.storage.idempotency import STEP_WRITES, Checkpoint, Idempotency, Step
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import StoredRecord, load_records, rewrite
from memline.service.storage.new_memories import check_and_set_embedder, new_memory_record, supply_vector
from memline.service.storage.outbox import outbox_key
from memline.service.storage.spaces import Space, open_space
from memline.wire.memories import Added, AddRequest, AddResult

WAIT_SECONDS = 20

_MIN_WRITES_PER_MEMORY = 2
_MAX_WRITES_PER_MEMORY = 6
"""The five of `rewrite`, and a caller's vector."""
_WRITES_TO_SUPERSEDE = 2


class _AddOutcome(NamedTuple):
    version: int
    """0 if it was skipped and nothing is stored under its id."""
    sequence_number: int | None = None
    """Set when the memory was written."""
    duplicate_of: str | None = None


def add_memories(ports: Ports, space: Space, request: AddRequest, idempotency: Idempotency) -> Added:
    """Store the memories durably, in as many transactions as they need. Embedding follows in the background."""
    ids = [memory.id or idempotency.derived_id(position) for position, memory in enumerate(request.memories)]
    if len(idempotency.record.progress.get("added", ())) < len(ids):
        space = _open_for_add(ports, space, request, idempotency)
        idempotency.run(_Adder(ports, space, request, idempotency, ids).step)
    outcomes = [_AddOutcome(*outcome) for outcome in idempotency.record.progress.get("added", ())]
    indexed = request.wait and _await_index(ports, space, ids, outcomes)
    return Added(results=_results(ports, space, ids, outcomes), indexed=indexed)


def _open_for_add(ports: Ports, space: Space, request: AddRequest, idempotency: Idempotency) -> Space:
    def prepare(current: Space) -> Space:
        if idempotency.late and current.erased_since(idempotency.at):
            return current
        return check_and_set_embedder(ports, current, request.memories, request.embedder, idempotency.at)

    if any(memory.vector for memory in request.memories):
        space = with_current_embedder(ports, space)
    return open_space(ports.store, space, prepare)


class _Adder:
    def __init__(
        self, ports: Ports, space: Space, request: AddRequest, idempotency: Idempotency, ids: list[str]
    ) -> None:
        self._ports, self._space, self._memories, self._idempotency, self._ids = (
            ports,
            space,
            request.memories,
            idempotency,
            ids,
        )
        self._refs = [space.scope.ref(memory_id) for memory_id in ids]
        self._superseded_refs = [
            [space.scope.ref(other) for other in memory.supersedes or ()] for memory in self._memories
        ]
        self._superseded_in_batch = set(self._refs).intersection(chain.from_iterable(self._superseded_refs))
        self._duplicates: dict[int, str] = {}
        if request.skip_similar is not None and space.width:
            self._duplicates = find_duplicates(ports, space, request.memories, self._refs, request.skip_similar)

    def step(self, progress: Checkpoint) -> Step | None:
        outcomes = [_AddOutcome(*outcome) for outcome in progress.get("added", ())]
        if len(outcomes) == len(self._ids):
            return None
        if self._idempotency.late and self._space.erased_since(self._idempotency.at):
            return [], {"added": outcomes + [_AddOutcome(0)] * (len(self._ids) - len(outcomes))}
        store, scope = self._ports.store, self._space.scope
        positions = range(len(outcomes), len(self._ids))[: STEP_WRITES // _MIN_WRITES_PER_MEMORY]
        others = {ref for n in positions for ref in self._superseded_refs[n]} - self._superseded_in_batch
        records = {r.ref: r for r in load_records(store, scope, [*(self._refs[n] for n in positions), *others])}
        saved = store.get(scope.key(Prefix.VECTORS, self._refs[n]) for n in positions if self._memories[n].vector)
        writes: list[Write] = []
        for position in positions:
            old, superseded = records[self._refs[position]], others.intersection(self._superseded_refs[position])
            if len(writes) + _MAX_WRITES_PER_MEMORY + _WRITES_TO_SUPERSEDE * len(superseded) > STEP_WRITES:
                break
            if self._idempotency.overtaken_by(old.at):
                outcomes.append(_AddOutcome(old.version))
            elif position in self._duplicates:
                outcomes.append(_AddOutcome(0, duplicate_of=self._duplicates[position]))
            else:
                new = self._write(position, old, saved.get(scope.key(Prefix.VECTORS, old.ref)), writes)
                outcomes.append(_AddOutcome(new.version, new.sequence_number))
                writes += [write for ref in superseded for write in self._supersede(records[ref])]
                others -= superseded
        return writes, {"added": outcomes}

    def _write(self, position: int, old: StoredRecord, saved: Item | None, writes: list[Write]) -> StoredRecord:
        given, now = self._memories[position], self._ports.clock.now()
        new = new_memory_record(old, given, self._ids[position], self._idempotency.at, self._ports.clock)
        if old.ref in self._superseded_in_batch:
            new = new.superseded(self._idempotency.at, now)
        if given.vector:
            writes.append(supply_vector(self._space, new, given.vector, saved))
        writes += rewrite(self._space, old, new, now)
        return new

    def _supersede(self, old: StoredRecord) -> list[Write]:
        if self._idempotency.overtaken_by(old.at) or (old.memory and old.superseded_at is not None):
            return []
        now, at = self._ports.clock.now(), max(self._idempotency.at, old.at, old.superseded_at or old.at)
        return rewrite(self._space, old, old.superseded(at, now), now)


def _results(ports: Ports, space: Space, ids: list[str], outcomes: list[_AddOutcome]) -> list[AddResult]:
    twins = load_records(ports.store, space.scope, {o.duplicate_of for o in outcomes if o.duplicate_of})
    stored = {twin.ref: twin.memory for twin in twins}
    results = []
    for memory_id, outcome in zip(ids, outcomes, strict=True):
        if twin := stored.get(outcome.duplicate_of or ""):
            results.append(AddResult(id=twin.id, version=twin.version, skipped="duplicate"))
        else:
            results.append(
                AddResult(id=memory_id, version=outcome.version, skipped=None if outcome.sequence_number else "stale")
            )
    return results


def _await_index(ports: Ports, space: Space, ids: list[str], outcomes: list[_AddOutcome]) -> bool:
    """Wait until the index shows the written memories, and return whether all of them were indexed in time."""
    scope = space.scope
    written = {
        scope.ref(memory_id): o.sequence_number for memory_id, o in zip(ids, outcomes, strict=True) if o.sequence_number
    }
    waiting = [outbox_key(scope, ref, sequence_number) for ref, sequence_number in written.items()]
    started = time.monotonic()
    while waiting := list(ports.store.get(waiting)):
        waited = time.monotonic() - started
        if waited > WAIT_SECONDS:
            return False
        time.sleep(min(max(waited / 10, 0.003), 0.25))
    return not ports.store.get(scope.key(Prefix.FAILURE, ref) for ref in written)
