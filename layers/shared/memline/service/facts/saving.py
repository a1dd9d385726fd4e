"""Stores what the model has made of some turns. One transaction writes the facts and marks the turns as read."""

import secrets
from collections.abc import Sequence

from memline.domain import limits
from memline.domain.facts.extraction import ProposedFact
from memline.domain.facts.sources import FACT_ID_PREFIX, FACT_ROLE, sentence_hashes
from memline.domain.facts.supersession import EventTime, superseding_facts
from memline.domain.memory import Memory
from memline.domain.time import Clock, from_micros, to_micros
from memline.ports import Ports
from memline.ports.store import ABSENT, Write
from memline.service.facts.reading import TurnsRead
from memline.service.storage.facts import load_facts_of, put_source
from memline.service.storage.keys import Scope
from memline.service.storage.memories import StoredRecord, load_records, rewrite
from memline.service.storage.spaces import Space


def fact_writes(ports: Ports, space: Space, turns: Sequence[StoredRecord], read: TurnsRead) -> list[Write]:
    """Return the writes: one for each turn, four for each new fact, and two for each known fact that changes."""
    scope, now = space.scope, ports.clock.now()
    known = load_records(ports.store, scope, [scope.ref(memory.id) for memory in read.known])
    new = [_new_fact(scope, fact, turns, ports.clock) for fact in read.facts]
    # A known fact may have been changed or forgotten while the model was at work.
    gone = {position for position, record in enumerate(known) if record.alive(now) != read.known[position]}
    pairs = [pair for pair in read.pairs if gone.isdisjoint(pair)]
    facts = [*known, *new]
    for older, newer in superseding_facts(pairs, list(map(_event_time, facts))).items():
        facts[newer] = _superseding(facts[newer], facts[older], now)
        facts[older] = facts[older].superseded(ports.clock.stamp(), now)
    before = [*known, *(StoredRecord(ref=record.ref) for record in new)]
    changed = [(old, record) for old, record in zip(before, facts, strict=True) if record is not old]
    return [
        *_marking_read(ports, scope, turns, new),
        *(write for old, record in changed for write in rewrite(space, old, record, now)),
    ]


def _new_fact(scope: Scope, fact: ProposedFact, turns: Sequence[StoredRecord], clock: Clock) -> StoredRecord:
    sources, at = [memory for position in fact.quotes if (memory := turns[position].memory)], clock.stamp()
    memory = Memory(
        id=f"{FACT_ID_PREFIX}{secrets.token_hex(12)}",
        content=fact.content,
        role=FACT_ROLE,
        sources=[source.id for source in sources],
        quotes=list(fact.quotes.values()),
        occurred_at=sources[0].occurred_at or sources[0].created_at,
        version=1,
        created_at=from_micros(at),
        updated_at=from_micros(at),
        **sources[0].model_dump(include={"author", "agent_id", "metadata", "importance"}),
    )
    return StoredRecord(ref=scope.ref(memory.id)).succeeded_by(memory, at, at, arrival=turns[fact.turn].arrival)


def _event_time(fact: StoredRecord) -> EventTime:
    occurred_at = fact.memory and fact.memory.occurred_at
    return EventTime(to_micros(occurred_at) if occurred_at else 0, fact.arrival)


def _superseding(newer: StoredRecord, older: StoredRecord, now: int) -> StoredRecord:
    assert newer.memory
    assert older.memory
    supersedes = [*(newer.memory.supersedes or ()), older.memory.id][-limits.SUPERSEDED :]
    return newer.succeeded_by(newer.memory.model_copy(update={"supersedes": supersedes}), newer.at, now)


def _marking_read(
    ports: Ports, scope: Scope, turns: Sequence[StoredRecord], new: Sequence[StoredRecord]
) -> list[Write]:
    """Link each turn to its new facts, and unlink those that have been forgotten since it was last read."""
    earlier, writes = load_facts_of(ports.store, scope, turns), []
    for turn in turns:
        assert turn.memory
        refs = [ref for ref in turn.fact_refs or () if earlier[ref].memory or earlier[ref].revision == ABSENT]
        refs += [fact.ref for fact in new if turn.ref in fact.quotes_by_ref(scope)]
        writes.append(put_source(scope, turn, refs, sentence_hashes(turn.memory)))
    return writes
