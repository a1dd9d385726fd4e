"""Adding and replacing memories."""

import time
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.domain.time import Clock, from_micros
from memline.domain.vectors import check_vector
from memline.ports import Ports
from memline.ports.store import Item, Write
from memline.service.layout import Kind
from memline.service.ledger import STEP_WRITES, Ledger, Progress, Step
from memline.service.memories.duplicates import find_duplicates
from memline.service.memories.marks import mark_key
from memline.service.memories.records import Record, load_records, put_vectors, rewrite
from memline.service.spaces import Space, open_space
from memline.wire.memories import DEFAULT_IMPORTANCE, Added, AddRequest, AddResult, Memory, NewMemory

WAIT_SECONDS = 20
SUPPLIED = "supplied"

_FEWEST_WRITES = 2
_MOST_WRITES = 6
_WRITES_TO_SUPERSEDE = 2


class _Outcome(NamedTuple):
    version: int
    serial: int | None = None
    """Set when the memory was written."""
    duplicate_of: str | None = None


def add_memories(ports: Ports, space: Space, request: AddRequest, ledger: Ledger) -> Added:
    """Store the memories durably, in as many transactions as they need. Embedding follows in the background."""
    ids = [memory.id or ledger.derived_id(position) for position, memory in enumerate(request.memories)]
    if len(ledger.line.progress.get("added", ())) < len(ids):
        space = _open(ports, space, request, ledger)
        ledger.run(_Adder(ports, space, request, ledger, ids).step)
    outcomes = [_Outcome(*outcome) for outcome in ledger.line.progress.get("added", ())]
    indexed = request.wait and _await_index(ports, space, ids, outcomes)
    return Added(results=_results(ports, space, ids, outcomes), indexed=indexed)


def _open(ports: Ports, space: Space, request: AddRequest, ledger: Ledger) -> Space:
    def bind(current: Space) -> Space:
        if ledger.late and current.erased_since(ledger.at):
            return current
        return bound_to(ports, current, request.memories, request.embedder, ledger.at)

    return open_space(ports.store, space, bind)


def bound_to(ports: Ports, space: Space, memories: Sequence[NewMemory], embedder: str | None, at: int) -> Space:
    """Check memories against the space's vectors, which its first memory decides."""
    vectors = [memory.vector or [] for memory in memories]
    if all(vectors) and embedder != ports.embedder.name:
        bound = space.holding(embedder or SUPPLIED, len(vectors[0]), at, supplied=True)
    else:
        bound = space.holding(ports.embedder.name, ports.embedder.width, at)
    if embedder is not None:
        bound.check_embedder(embedder)
    for position, vector in enumerate(vectors):
        if vector:
            bound.check_width(len(vector), f"memories[{position}].vector")
        else:
            bound.check_embeds(ports.embedder, f"memories[{position}].vector")
    return bound


def bound_to_text(ports: Ports, space: Space, at: int, field: str) -> Space:
    """Check the space for memories that the service makes itself, and so has to embed."""
    bound = space.holding(ports.embedder.name, ports.embedder.width, at)
    if bound.supplied:
        message = "needs a space that embeds text, and this one holds vectors that its callers supply"
        raise InvalidInputError(message, code="vector_required", field=field)
    bound.check_embedder(ports.embedder.name)
    return bound


def successor(old: Record, given: NewMemory, memory_id: str, at: int, clock: Clock) -> Record:
    """Return the record that holds a new memory in the place of whatever was there."""
    at, replaced, stamp = max(at, old.at), old.alive(clock.now()), clock.stamp()
    memory = _memory(given, memory_id, old.version + 1, at, replaced)
    kept = {} if replaced else {"arrival": stamp, "held": False, "moved_to": None, "also_held_by": None}
    new = old.succeeded_by(memory, at, stamp, supplied=None, superseded_at=None, **kept)
    # An add that was held up in the queue may have been outdated since.
    if old.superseded_at is not None and old.superseded_at > at:
        return new.superseded(old.superseded_at, stamp)
    return new


def supply_vector(space: Space, record: Record, vector: Sequence[float], over: Item | None) -> Write:
    """Make the caller's vector the record's own, and return the write that saves it."""
    rows = check_vector(vector)[None]
    record.supplied = digest(rows.tobytes())
    return put_vectors(space.scope, record, rows, over)


class _Adder:
    def __init__(self, ports: Ports, space: Space, request: AddRequest, ledger: Ledger, ids: list[str]) -> None:
        self._ports, self._space, self._memories, self._ledger, self._ids = ports, space, request.memories, ledger, ids
        self._refs = [space.scope.ref(memory_id) for memory_id in ids]
        self._outdated = [[space.scope.ref(other) for other in memory.supersedes or ()] for memory in self._memories]
        self._outdated_here = set(self._refs).intersection(chain.from_iterable(self._outdated))
        self._duplicates: dict[int, str] = {}
        if request.skip_similar is not None and space.width:
            self._duplicates = find_duplicates(ports, space, request.memories, self._refs, request.skip_similar)

    def step(self, progress: Progress) -> Step | None:
        outcomes = [_Outcome(*outcome) for outcome in progress.get("added", ())]
        if len(outcomes) == len(self._ids):
            return None
        if self._ledger.late and self._space.erased_since(self._ledger.at):
            return [], {"added": outcomes + [_Outcome(0)] * (len(self._ids) - len(outcomes))}
        store, scope = self._ports.store, self._space.scope
        positions = range(len(outcomes), len(self._ids))[: STEP_WRITES // _FEWEST_WRITES]
        others = {ref for n in positions for ref in self._outdated[n]} - self._outdated_here
        records = {r.ref: r for r in load_records(store, scope, [*(self._refs[n] for n in positions), *others])}
        saved = store.get(scope.key(Kind.VECTORS, self._refs[n]) for n in positions if self._memories[n].vector)
        writes: list[Write] = []
        for position in positions:
            old, outdated = records[self._refs[position]], others.intersection(self._outdated[position])
            if len(writes) + _MOST_WRITES + _WRITES_TO_SUPERSEDE * len(outdated) > STEP_WRITES:
                break
            if self._ledger.overtaken_by(old.at):
                outcomes.append(_Outcome(old.version))
            elif position in self._duplicates:
                outcomes.append(_Outcome(0, duplicate_of=self._duplicates[position]))
            else:
                new = self._write(position, old, saved.get(scope.key(Kind.VECTORS, old.ref)), writes)
                outcomes.append(_Outcome(new.version, new.serial))
                writes += [write for ref in outdated for write in self._supersede(records[ref])]
                others -= outdated
        return writes, {"added": outcomes}

    def _write(self, position: int, old: Record, saved: Item | None, writes: list[Write]) -> Record:
        given, now = self._memories[position], self._ports.clock.now()
        new = successor(old, given, self._ids[position], self._ledger.at, self._ports.clock)
        if old.ref in self._outdated_here:
            new = new.superseded(self._ledger.at, now)
        if given.vector:
            writes.append(supply_vector(self._space, new, given.vector, saved))
        writes += rewrite(self._space, old, new, now)
        return new

    def _supersede(self, old: Record) -> list[Write]:
        if self._ledger.overtaken_by(old.at) or (old.memory and old.superseded_at is not None):
            return []
        now, at = self._ports.clock.now(), max(self._ledger.at, old.at, old.superseded_at or old.at)
        return rewrite(self._space, old, old.superseded(at, now), now)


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


def _results(ports: Ports, space: Space, ids: list[str], outcomes: list[_Outcome]) -> list[AddResult]:
    twins = load_records(ports.store, space.scope, {o.duplicate_of for o in outcomes if o.duplicate_of})
    stored = {twin.ref: twin.memory for twin in twins}
    results = []
    for memory_id, outcome in zip(ids, outcomes, strict=True):
        if twin := stored.get(outcome.duplicate_of or ""):
            results.append(AddResult(id=twin.id, version=twin.version, skipped="duplicate"))
        else:
            results.append(
                AddResult(id=memory_id, version=outcome.version, skipped=None if outcome.serial else "stale")
            )
    return results


def _await_index(ports: Ports, space: Space, ids: list[str], outcomes: list[_Outcome]) -> bool:
    scope = space.scope
    written = {scope.ref(memory_id): o.serial for memory_id, o in zip(ids, outcomes, strict=True) if o.serial}
    waiting = [mark_key(scope, ref, serial) for ref, serial in written.items()]
    started = time.monotonic()
    while waiting := list(ports.store.get(waiting)):
        waited = time.monotonic() - started
        if waited > WAIT_SECONDS:
            return False
        time.sleep(min(max(waited / 10, 0.003), 0.25))
    return not ports.store.get(scope.key(Kind.FAILURE, ref) for ref in written)
