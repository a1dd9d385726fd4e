"""What a write to a memory means for facts. The indexer sees every write, so the write itself does none of this."""

from collections.abc import Sequence
from functools import partial

from memline.domain.facts.sources import supports
from memline.ports import Ports
from memline.ports.store import MAX_WRITES, Delete, Key, Write, get_one
from memline.service.storage.facts import (
    ExtractionJob,
    ensure_extraction,
    extraction_key,
    is_unread,
    load_fact_settings,
    put_unread_turn,
)
from memline.service.storage.keys import Prefix, Scope
from memline.service.storage.memories import StoredRecord, load_message_records, load_records, rewrite
from memline.service.storage.spaces import Space, current_spaces
from memline.service.storage.transactions import chunks, retry_on_conflict

_FACTS_AT_ONCE = MAX_WRITES // 4


def follow_writes(ports: Ports, scope: Scope, records: Sequence[StoredRecord]) -> list[Key]:
    """Remove the facts that have lost a source, and queue new turns. Return the jobs to announce. Safe to run twice."""
    settings, sources = load_fact_settings(ports.store, scope), [record for record in records if record.fact_refs]
    if not (sources or settings.revision) or (space := current_spaces(ports.store, {scope}).get(scope)) is None:
        return []
    for source in sources:
        for refs in chunks(source.fact_refs or (), _FACTS_AT_ONCE):
            retry_on_conflict(partial(_update_facts, ports, space, source.ref, refs))
    failed = ports.store.get(scope.key(Prefix.FACT_FAILURE, record.ref) for record in records)
    unread = [record for record in records if settings.enabled and is_unread(record)]
    writes: list[Write] = [*map(Delete, failed), *(put_unread_turn(scope, record) for record in unread)]
    for some in chunks(writes, MAX_WRITES):
        ports.store.commit(some)
    if unread:
        ensure_extraction(ports, scope)
    elif all(record.memory for record in records):
        return []
    # A job may also be waiting for a turn that has now gone. One that waits for the model is left to the sweeper.
    job = get_one(ports.store, extraction_key(scope))
    return [job.key] if job and not ExtractionJob.decode(job.body).waiting_for else []


def _update_facts(ports: Ports, space: Space, source_ref: str, fact_refs: list[str]) -> None:
    (source,) = load_records(ports.store, space.scope, [source_ref])
    facts = load_message_records(ports.store, space.scope, fact_refs)
    if writes := [write for fact in facts for write in _following_source(ports, space, fact, source)]:
        ports.store.commit(writes)


def _following_source(ports: Ports, space: Space, fact: StoredRecord, source: StoredRecord) -> list[Write]:
    """Return the writes that make a fact go, or be superseded, with its source.

    A source that has expired or lost its thread already hides the fact, and comes here once it is a tombstone.
    """
    quotes, now = fact.quotes_by_ref(space.scope), ports.clock.now()
    if source.ref not in quotes:
        return []
    if not supports(source.memory, quotes[source.ref]):
        return rewrite(space, fact, fact.tombstone(now, now), now)
    if source.superseded_at is not None and fact.superseded_at is None and source.ref == next(iter(quotes)):
        return rewrite(space, fact, fact.superseded(source.superseded_at, now), now)
    return []
