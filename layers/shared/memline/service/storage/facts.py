"""The records behind a space's facts: its settings, the turns that wait for the model, and the job that reads them."""

from collections.abc import Iterable, Sequence

from memline.domain.facts.sources import is_users_turn, sentence_hashes
from memline.domain.time import to_micros
from memline.ports import Ports
from memline.ports.store import Key, Put, Store, Write, get_one
from memline.service.storage.codec import Stored, StoredWithRevision
from memline.service.storage.jobs import RETRY_AFTER
from memline.service.storage.keys import Prefix, Scope, sortable
from memline.service.storage.memories import StoredRecord, load_records
from memline.service.storage.transactions import retry_on_conflict


class FactSettings(StoredWithRevision):
    enabled: bool = False
    instructions: str | None = None


class ExtractionJob(Stored):
    """Exists while a space has unread turns."""

    scope: Scope
    waiting_for: str | None = None
    """Why the last run could not go on."""


def settings_key(scope: Scope) -> Key:
    return scope.key(Prefix.FACT_SETTINGS, "settings")


def load_fact_settings(store: Store, scope: Scope) -> FactSettings:
    return FactSettings.of(get_one(store, settings_key(scope)))


def extraction_key(scope: Scope) -> Key:
    return scope.key(Prefix.EXTRACTION_JOB, "0")


def is_unread(record: StoredRecord) -> bool:
    """Return whether it is a user's current turn whose text has changed since the model read it, if it ever did."""
    memory = record.memory
    if memory is None or memory.superseded_at or not is_users_turn(memory):
        return False
    return sentence_hashes(memory) != (record.sentences_read or [])


def put_unread_turn(scope: Scope, record: StoredRecord) -> Put:
    """Return the write that queues a turn for the model. The keys sort by when the turns were said."""
    assert record.memory
    said_at = to_micros(record.memory.occurred_at or record.memory.created_at)
    return Put(scope.key(Prefix.UNREAD_TURN, f"{sortable(said_at)}{sortable(record.arrival)}:{record.ref}"), b"")


def unread_ref(key: Key) -> str:
    return key.sort.partition(":")[2]


def ensure_extraction(ports: Ports, scope: Scope) -> None:
    """Store the job after turns are queued. Its new revision keeps a run that has missed them from ending it."""

    def attempt() -> None:
        item = get_one(ports.store, key := extraction_key(scope))
        if item:
            ports.store.commit([Put(key, item.body, item.revision, scheduled_at=item.scheduled_at)])
        else:
            job = ExtractionJob(scope=scope).encode()
            ports.store.commit([Put(key, job, scheduled_at=ports.clock.now() + RETRY_AFTER)])

    retry_on_conflict(attempt)


def note_waiting(ports: Ports, scope: Scope, reason: str | None) -> None:
    """Record why the job is held up, or with None that it no longer is."""

    def attempt() -> None:
        item = get_one(ports.store, extraction_key(scope))
        if item and (job := ExtractionJob.decode(item.body)).waiting_for != reason:
            body = job.model_copy(update={"waiting_for": reason}).encode()
            ports.store.commit([Put(item.key, body, item.revision, scheduled_at=ports.clock.now() + RETRY_AFTER)])

    retry_on_conflict(attempt)


def load_facts_of(store: Store, scope: Scope, sources: Iterable[StoredRecord]) -> dict[str, StoredRecord]:
    """Return the records of the facts that were made from these turns, by ref. Some may be tombstones."""
    refs = {ref for source in sources for ref in source.fact_refs or ()}
    return {record.ref: record for record in load_records(store, scope, refs)} if refs else {}


def put_source(scope: Scope, source: StoredRecord, fact_refs: Sequence[str], sentences_read: list[str] | None) -> Write:
    """Return the write that links a turn to its facts, and changes nothing that a reader or the index sees.

    It depends on the turn's revision. So a forget either comes first and stops the facts, or finds the links.
    """
    links = {"fact_refs": list(dict.fromkeys(fact_refs)) or None, "sentences_read": sentences_read}
    return Put(scope.key(Prefix.MEMORY, source.ref), source.model_copy(update=links).encode(), source.revision)
