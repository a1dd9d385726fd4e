"""The sweeper, which handles items whose scheduled time has come.

These are outbox entries, expired memories and threads, unfinished jobs, and old results. On AWS it meets only the
outbox entries that the stream missed. A folder has no stream, so there it does all the indexing.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable

from memline.ports import Ports
from memline.ports.store import ContentionError, Delete, Key, get_one
from memline.service.indexing.indexer import process_outbox
from memline.service.reporting import log_failure
from memline.service.storage.jobs import requeue
from memline.service.storage.keys import Prefix, prefix_of
from memline.service.storage.outbox import written_at

_BATCH = 100

logger = logging.getLogger(__name__)


class Swept(Counter[str]):
    """What a sweep handled, by kind."""

    longest_wait = 0
    """How long the oldest write that it met had been pending, in microseconds."""


def sweep(ports: Ports, *, grace: int = 0, should_stop: Callable[[], bool] = lambda: False) -> Swept:
    """Handle every item whose scheduled time is at least `grace` microseconds ago."""
    handled = Swept()
    previous: list[Key] = []
    cutoff = ports.clock.now() - grace
    while not should_stop() and (keys := ports.store.scheduled_by(cutoff, _BATCH)) and keys != previous:
        by_kind: dict[str, list[Key]] = defaultdict(list)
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
        item, kind = get_one(ports.store, key), ports.registry.kind_of(key)
        if item is None or kind is None or item.scheduled_at is None or item.scheduled_at > cutoff:
            return
        if kind.when_scheduled:
            kind.when_scheduled(ports, item)
        elif kind.job:
            requeue(ports, item)
        else:
            ports.store.commit([Delete(key, item.revision, shred=True)])
    except ContentionError:
        pass  # Someone else has just dealt with it, or the next sweep will.
    except Exception as error:  # noqa: BLE001 - it stays scheduled, and must not hold up the others
        log_failure(logger, "An item could not be swept", error)
