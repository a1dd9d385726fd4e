"""Tells the right worker of a job. If the message is lost, the sweeper finds the job in the store."""

import logging

from memline.domain.digest import digest
from memline.domain.errors import UnavailableError
from memline.domain.time import MINUTE
from memline.ports import Ports
from memline.ports.queue import QueueName
from memline.ports.store import Key
from memline.service.storage.keys import Prefix, prefix_of
from memline.service.storage.queue_messages import send_job

RETRY_AFTER = 2 * MINUTE

WEBHOOKS_AT_ONCE = 8
"""So that receivers that do not answer cannot take up the workers that agents need."""

_LANES: dict[Prefix, QueueName] = {
    Prefix.INGESTION: "documents",  # Only its function has the parsers.
    **dict.fromkeys((Prefix.RUN, Prefix.SUMMARY_JOB, Prefix.DELIVERY), "agents"),
}

logger = logging.getLogger(__name__)


def queue_job(ports: Ports, job: Key) -> None:
    send_job(ports.queue, _LANES.get(prefix_of(job), "jobs"), job, _group(job))


def _group(job: Key) -> str:
    """Jobs of one group run one at a time."""
    match prefix_of(job):
        case Prefix.RUN | Prefix.SUMMARY_JOB:
            return digest(*job)
        case Prefix.DELIVERY:
            return f"webhooks-{int(digest(job.partition), 16) % WEBHOOKS_AT_ONCE}"
    return job.partition


def announce(ports: Ports, *jobs: Key) -> None:
    try:
        for job in jobs:
            queue_job(ports, job)
    except UnavailableError as error:
        logger.warning("A job waits for the sweeper: %s", error)
