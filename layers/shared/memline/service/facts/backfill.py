"""The job that queues a space's earlier turns for the model. It skips those that have been read."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from memline.ports import Ports
from memline.ports.store import MAX_WRITES, Delete, Key, Put, Write, get_one
from memline.service.storage.codec import Stored
from memline.service.storage.facts import (
    ensure_extraction,
    extraction_key,
    is_unread,
    load_fact_settings,
    put_unread_turn,
)
from memline.service.storage.jobs import RETRY_AFTER, announce
from memline.service.storage.keys import Prefix, Scope
from memline.service.storage.memories import load_records, walk
from memline.service.storage.spaces import current_spaces
from memline.service.storage.transactions import retry_on_conflict

_PAGE = MAX_WRITES // 2


class BackfillJob(Stored):
    scope: Scope
    after: str | None = None
    """The position of the last memory that was looked at."""


def backfill_key(scope: Scope) -> Key:
    return scope.key(Prefix.BACKFILL_JOB, "0")


def start_backfill(ports: Ports, scope: Scope) -> None:
    """Start the job, or have it start again from the oldest memory."""
    job = Put(backfill_key(scope), BackfillJob(scope=scope).encode(), scheduled_at=ports.clock.now() + RETRY_AFTER)
    ports.store.commit([job])
    announce(ports, job.key)


def run_backfill(ports: Ports, key: Key, should_stop: Callable[[], bool]) -> bool:
    """Queue the turns, a page at a time, and return whether that is done."""
    while not should_stop():
        if retry_on_conflict(partial(_queue_page, ports, key)):
            return True
    return False


def _queue_page(ports: Ports, key: Key) -> bool:
    store = ports.store
    if (item := get_one(store, key)) is None:
        return True
    job = BackfillJob.decode(item.body)
    scope, page = job.scope, {}
    if load_fact_settings(store, scope).enabled and current_spaces(store, {scope}):
        page = dict(islice(walk(store, scope, "created_at", job.after, _PAGE), _PAGE))
    if not page:
        store.commit([Delete(key, item.revision)])
        announce(ports, extraction_key(scope))
        return True
    if unread := [record for record in load_records(store, scope, page.values()) if is_unread(record)]:
        writes: list[Write] = [Delete(scope.key(Prefix.FACT_FAILURE, record.ref)) for record in unread]
        store.commit([*writes, *(put_unread_turn(scope, record) for record in unread)])
        ensure_extraction(ports, scope)
    job.after = max(page)
    store.commit([Put(key, job.encode(), item.revision, scheduled_at=ports.clock.now() + RETRY_AFTER)])
    return False
