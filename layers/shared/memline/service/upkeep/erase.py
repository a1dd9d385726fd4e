"""Erasing a space: out of reach at once, then removed by a job whose event is the receipt."""

import logging
from collections.abc import Callable

from memline.domain.time import MINUTE, from_micros
from memline.ports import Ports
from memline.ports.index import IndexPartition
from memline.ports.store import ABSENT, Delete, Item, Key, Write, get_one, revision_of
from memline.service.storage.erasures import Erasure, send_erasure
from memline.service.storage.idempotency import (
    EventState,
    Idempotency,
    IdempotencyRecord,
    Step,
    event_key,
    put_idempotency_record,
)
from memline.service.storage.jobs import RETRY_AFTER
from memline.service.storage.keys import ERASED_PREFIXES, Prefix, Scope
from memline.service.storage.spaces import Space, find_space
from memline.service.storage.transactions import retry_on_conflict
from memline.service.storage.webhooks import announce_deliveries, event_deliveries
from memline.wire.events import Accepted
from memline.wire.spaces import Receipt

LONGEST_REQUEST = 20 * MINUTE
"""No function runs longer, so after this nothing that began before the erase can still write."""

_PURGED_AT_ONCE = 1000
_COUNTED = {
    "memories": Prefix.BY_TIME,
    "threads": Prefix.THREAD_NAME,
    "files": Prefix.FILE,
    "documents": Prefix.DOCUMENT_NAME,
    "blocks": Prefix.BLOCK,
    "agents": Prefix.AGENT,
}

logger = logging.getLogger(__name__)


def erase_space(ports: Ports, tenant: str, name: str, idempotency: Idempotency) -> Accepted:
    event_id = idempotency.derived_id("erase")

    def step() -> Step:
        old, now = find_space(ports.store, tenant, name), ports.clock.now()
        erased_at = max(ports.clock.stamp(), old.erased_at or now)
        new = Space(tenant=tenant, name=name, generation=old.generation + 1, erased_at=erased_at, revision=old.revision)
        job = Erasure(scope=old.scope, width=old.width, erased_at=erased_at, event_id=event_id)
        event = IdempotencyRecord(fingerprint="erase", at=now, event=EventState(type="erase", space=name))
        key = event_key(tenant, event_id)
        writes = [
            new.put(),
            job.put(ABSENT, now + RETRY_AFTER),
            put_idempotency_record(key, event, _revision(ports, key), now),
        ]
        return writes, {"generation": old.generation}

    # By way of the space's own queue, so that no earlier event still holds its text when the receipt is written.
    send_erasure(ports, Scope(tenant, name, idempotency.once(step)["generation"]), "events")
    return Accepted(event_id=event_id)


def announce_erasure(ports: Ports, job: Item) -> None:
    erasure = Erasure.decode(job.body)
    send_erasure(ports, erasure.scope, "events" if erasure.event_id else "jobs")


def _revision(ports: Ports, key: Key) -> str:
    return revision_of(get_one(ports.store, key))


def run_erasure(ports: Ports, key: Key, should_stop: Callable[[], bool]) -> bool:
    """Remove what the job's scope holds, and return whether that is done. Safe to run twice, or in two places."""
    return retry_on_conflict(lambda: _run(ports, key, should_stop))


def _run(ports: Ports, key: Key, should_stop: Callable[[], bool]) -> bool:
    store, started = ports.store, ports.clock.now()
    item = get_one(store, key)
    if item is None:
        return True
    job, revision = Erasure.decode(item.body), item.revision
    if job.counts is None:
        job.counts = {
            name: store.count(job.scope.partition(k), not_scheduled_by=job.erased_at) for name, k in _COUNTED.items()
        }
        job.was_empty = not any(store.count(job.scope.partition(kind), at_most=1) for kind in ERASED_PREFIXES)
        revision = store.commit([job.put(revision, started + RETRY_AFTER)])[key]
    if not job.purged:
        if not _purge(ports, job, should_stop):
            return False
        if job.event_id and not job.was_empty:
            # To the back of the queue, so that the erases that are waiting there share one scrub with this one.
            job.purged = True
            store.commit([job.put(revision, started + RETRY_AFTER)])
            return False
    store.tidy(ports.clock.now())
    last_look = job.erased_at + LONGEST_REQUEST
    later = job.model_copy(update={"event_id": None, "purged": False}).put(revision, last_look)
    receipt = _receipt(ports, job)
    store.commit([*receipt, later if started < last_look else Delete(key, revision)])
    announce_deliveries(ports, receipt)
    return True


def _purge(ports: Ports, job: Erasure, should_stop: Callable[[], bool]) -> bool:
    """Delete the scope's items and index entries, and return whether that is done."""
    for kind in ERASED_PREFIXES:
        while ports.store.purge(job.scope.partition(kind), _PURGED_AT_ONCE) == _PURGED_AT_ONCE:
            if should_stop():
                return False
    if job.width:
        ports.index.purge(IndexPartition(job.scope.id, job.width))
    return True


def _receipt(ports: Ports, job: Erasure) -> list[Write]:
    if job.event_id is None:
        return []
    receipt = Receipt(
        space=job.scope.space, erased_at=from_micros(job.erased_at), was_empty=job.was_empty, **job.counts or {}
    )
    event = EventState(type="erase", space=job.scope.space, status="done", receipt=receipt.model_dump(mode="json"))
    key = event_key(job.scope.tenant, job.event_id)
    record = IdempotencyRecord(fingerprint="erase", at=job.erased_at, event=event)
    deliveries = event_deliveries(
        ports, find_space(ports.store, job.scope.tenant, job.scope.space).scope, job.event_id, event
    )
    return [put_idempotency_record(key, record, _revision(ports, key), ports.clock.now()), *deliveries]
