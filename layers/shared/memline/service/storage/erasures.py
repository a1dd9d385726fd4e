"""The stored job that removes an erased space. A late writer can ask for it to run again."""

import logging

from pydantic import BaseModel

from memline.domain.errors import UnavailableError
from memline.ports import Ports
from memline.ports.queue import Lane
from memline.ports.store import Key, Put, get_one, revision_of
from memline.service.storage.jobs import RETRY_AFTER
from memline.service.storage.keys import Kind, Scope
from memline.service.storage.queue_messages import group_id, send_job
from memline.service.storage.transactions import uncontended

logger = logging.getLogger(__name__)


class Erasure(BaseModel):
    scope: Scope
    width: int
    erased_at: int
    event_id: str | None = None
    """Set until the receipt is written."""
    counts: dict[str, int] | None = None
    was_empty: bool = False
    purged: bool = False
    """Whether only the traces in a folder's files, and the receipt, are left to do."""

    def put(self, expected: str, due: int) -> Put:
        return Put(erasure_key(self.scope), self.model_dump_json().encode(), expected, due=due)


def erasure_key(scope: Scope) -> Key:
    return scope.key(Kind.ERASURE, "-")


def send_erasure(ports: Ports, scope: Scope, lane: Lane) -> None:
    try:
        send_job(ports.queue, lane, erasure_key(scope), group_id(scope.tenant, scope.space))
    except UnavailableError as error:
        logger.warning("An erasure waits for the sweeper: %s", error)


def erase_again(ports: Ports, scope: Scope, width: int) -> None:
    """Have an erased scope cleaned once more, because a write that was under way has landed in it."""

    def attempt() -> Erasure:
        item, now = get_one(ports.store, erasure_key(scope)), ports.clock.now()
        job = Erasure.model_validate_json(item.body) if item else Erasure(scope=scope, width=width, erased_at=now)
        job.purged = False
        # The new revision also makes a run that is under way start over.
        due = min(item.due or now, now + RETRY_AFTER) if item else now + RETRY_AFTER
        ports.store.commit([job.put(revision_of(item), due)])
        return job

    if uncontended(attempt).event_id is None:
        send_erasure(ports, scope, "jobs")
