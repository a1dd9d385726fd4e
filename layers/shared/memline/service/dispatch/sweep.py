"""Does whatever has fallen due: marks that the stream missed, expiry, unfinished jobs, old results."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable

from memline.domain.time import DAY
from memline.ports import Ports
from memline.ports.store import ContentionError, Delete, Item, Key, Put, get_one
from memline.service.indexing.indexer import process_outbox
from memline.service.reporting import log_failure
from memline.service.storage.jobs import RETRY_AFTER, announce, queue_job
from memline.service.storage.keys import Prefix, prefix_of
from memline.service.storage.logs import released
from memline.service.storage.memories import SCOPE_JSON, listed_ref, load_records, rewrite
from memline.service.storage.outbox import written_at
from memline.service.storage.spaces import current_spaces
from memline.service.threads.threads import expire_thread
from memline.service.upkeep.erase import announce_erasure
from memline.service.webhooks.deliveries import is_given_up

_BATCH = 100
_EXPIRED_TOMBSTONES_KEPT = 30 * DAY
"""Longer than any queue keeps a message. The tombstone of a forget is kept until its space is erased."""

logger = logging.getLogger(__name__)


class Swept(Counter[Prefix]):
    """What a sweep handled, by kind."""

    longest_wait = 0
    """How long the oldest write that it met had been pending, in microseconds."""


def sweep(ports: Ports, *, grace: int = 0, should_stop: Callable[[], bool] = lambda: False) -> Swept:
    """Handle what has been due for `grace` microseconds."""
    handled = Swept()
    previous: list[Key] = []
    cutoff = ports.clock.now() - grace
    while not should_stop() and (keys := ports.store.scheduled_by(cutoff, _BATCH)) and keys != previous:
        by_kind: dict[Prefix, list[Key]] = defaultdict(list)
        for key in keys:
            by_kind[prefix_of(key)].append(key)
        handled.update(map(prefix_of, keys))
        handled.longest_wait = max(
            [handled.longest_wait, *(cutoff + grace - written_at(k) for k in by_kind[Prefix.OUTBOX])]
        )
        process_outbox(ports, by_kind.pop(Prefix.OUTBOX, []), should_stop)
        for key in (key for others in by_kind.values() for key in others):
            _handle(ports, key, cutoff)
        previous = keys
    return handled


def _handle(ports: Ports, key: Key, cutoff: int) -> None:
    try:
        item = get_one(ports.store, key)
        if item and item.scheduled_at is not None and item.scheduled_at <= cutoff:
            _HANDLERS.get(prefix_of(key), _discard)(ports, item)
    except ContentionError:
        pass  # Someone else has just dealt with it, or the next sweep will.
    except Exception as error:  # noqa: BLE001 - it stays due, and must not hold up the others
        log_failure(logger, "An item could not be swept", error)


def _discard(ports: Ports, item: Item) -> None:
    ports.store.commit(
        [Delete(item.key, item.revision, shred=prefix_of(item.key) in (Prefix.FAILED_EVENT, Prefix.LOG_ENTRY))]
    )


def _postpone(ports: Ports, job: Item, body: bytes) -> None:
    ports.store.commit([Put(job.key, body, job.revision, scheduled_at=ports.clock.now() + RETRY_AFTER)])


def _remind(ports: Ports, job: Item) -> None:
    _postpone(ports, job, job.body)
    announce_erasure(ports, job)


def _remind_worker(ports: Ports, job: Item) -> None:
    _postpone(ports, job, job.body)
    announce(ports, job.key)


def _deliver(ports: Ports, delivery: Item) -> None:
    (_discard if is_given_up(delivery) else _remind_worker)(ports, delivery)


def _abandon(ports: Ports, note: Item) -> None:
    """A strand falls due when nothing holds it: it was let go, or its upload was never finished."""
    _postpone(ports, note, released(note))
    queue_job(ports, note.key)


def _expire(ports: Ports, listing: Item) -> None:
    scope, now = SCOPE_JSON.validate_json(listing.body), ports.clock.now()
    space = current_spaces(ports.store, {scope}).get(scope)
    (old,) = load_records(ports.store, scope, [listed_ref(listing.key)])
    if space is None:
        _discard(ports, listing)
    elif old.memory and not old.alive(now):
        keep_until = now + _EXPIRED_TOMBSTONES_KEPT
        ports.store.commit(rewrite(space, old, old.tombstone(old.at, now), now, keep_until=keep_until))


_HANDLERS = {
    Prefix.ERASURE: _remind,
    Prefix.BY_TIME: _expire,
    Prefix.LOG: _abandon,
    Prefix.THREAD_NAME: expire_thread,
    Prefix.DELIVERY: _deliver,
    **dict.fromkeys((Prefix.INGESTION, Prefix.RUN, Prefix.SUMMARY_JOB), _remind_worker),
}
