"""The stored job that removes an erased space. A late writer can ask for it to run again."""

import logging

from memline.domain.errors import UnavailableError
from memline.domain.optional_fields import when_set
from memline.ports import Ports
from memline.ports.queue import QueueName
from memline.ports.store import Key, Put, get_one, revision_of
from memline.service.storage.codec import Stored
from memline.service.storage.jobs import RETRY_AFTER
from memline.service.storage.keys import Prefix, Scope
from memline.service.storage.queue_messages import group_id, send_job
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import retry_on_conflict

logger = logging.getLogger(__name__)


class Erasure(Stored):
    """The job that deletes the items and index entries of one erased generation of a space."""

    scope: Scope
    width: int
    earlier_widths: list[int] | None = when_set()
    erased_at: int
    event_id: str | None = None
    """Set until the receipt is written."""
    counts: dict[str, int] | None = None
    was_empty: bool = False
    purged: bool = False
    """Whether the data is deleted. What remains is to scrub a folder's files and to write the receipt."""

    @classmethod
    def of(cls, space: Space, erased_at: int, event_id: str | None = None) -> "Erasure":
        return cls(
            scope=space.scope,
            width=space.width,
            earlier_widths=space.earlier_widths,
            erased_at=erased_at,
            event_id=event_id,
        )

    def put(self, expected: str, scheduled_at: int) -> Put:
        return Put(erasure_key(self.scope), self.encode(), expected, scheduled_at=scheduled_at)


def erasure_key(scope: Scope) -> Key:
    return scope.key(Prefix.ERASURE, "-")


def send_erasure(ports: Ports, scope: Scope, queue_name: QueueName) -> None:
    """Queue the erasure job. If the queue is down, the sweeper queues it later."""
    try:
        send_job(ports.queue, queue_name, erasure_key(scope), group_id(scope.tenant, scope.space))
    except UnavailableError as error:
        logger.warning("An erasure waits for the sweeper: %s", error)


def erase_again(ports: Ports, space: Space) -> None:
    """Have an erased scope cleaned once more, because a write that was under way has landed in it."""
    scope = space.scope

    def attempt() -> Erasure:
        item, now = get_one(ports.store, erasure_key(scope)), ports.clock.now()
        job = Erasure.decode(item.body) if item else Erasure.of(space, now)
        job.purged = False
        # The new revision also makes a run that is under way start over.
        scheduled_at = min(item.scheduled_at or now, now + RETRY_AFTER) if item else now + RETRY_AFTER
        ports.store.commit([job.put(revision_of(item), scheduled_at)])
        return job

    if retry_on_conflict(attempt).event_id is None:
        send_erasure(ports, scope, "jobs")
