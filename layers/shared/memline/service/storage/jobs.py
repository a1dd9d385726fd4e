"""Tells a worker of a stored job. The message only holds the job's key, and if it is lost the sweeper sends another."""

import logging

from memline.domain.digest import digest
from memline.domain.errors import UnavailableError
from memline.domain.time import MINUTE
from memline.ports import Ports
from memline.ports.store import Item, Key, Put
from memline.service.storage.queue_messages import send_job

RETRY_AFTER = 2 * MINUTE
"""How long the sweeper waits before it queues an unfinished job again."""

logger = logging.getLogger(__name__)


def queue_job(ports: Ports, key: Key) -> None:
    """Send the message for a stored job, on the queue and in the group that its kind is registered with."""
    kind = ports.registry.kind_of(key)
    assert kind is not None
    assert kind.job is not None
    send_job(ports.queue, kind.job.queue_name, key, kind.job.group(key))


def announce(ports: Ports, *jobs: Key) -> None:
    """Queue jobs that have just been committed. An outage of the queue only delays them, so it is no error."""
    try:
        for job in jobs:
            queue_job(ports, job)
    except UnavailableError as error:
        logger.warning("A job waits for the sweeper: %s", error)


def own_group(key: Key) -> str:
    """Return a queue group for this job alone, so that it waits for no other."""
    return digest(*key)


def reschedule(ports: Ports, job: Item) -> None:
    """Have the sweeper look at the job again later."""
    ports.store.commit([Put(job.key, job.body, job.revision, scheduled_at=ports.clock.now() + RETRY_AFTER)])


def requeue(ports: Ports, job: Item) -> None:
    """Queue a job again that is still unfinished at its scheduled time."""
    reschedule(ports, job)
    announce(ports, job.key)
