"""Tells the right worker of a job. If the message is lost, the sweeper finds the job in the store."""

import logging

from memline.domain.digest import digest
from memline.domain.errors import UnavailableError
from memline.domain.time import MINUTE
from memline.ports import Ports
from memline.ports.queue import Lane
from memline.ports.store import Key
from memline.service.storage.keys import Kind, kind_of
from memline.service.storage.queue_messages import send_job

RETRY_AFTER = 2 * MINUTE

WEBHOOKS_AT_ONCE = 8
"""So that receivers that do not answer cannot take up the workers that agents need."""

_LANES: dict[Kind, Lane] = {
    Kind.INGESTION: "documents",  # Only its function has the parsers.
    **dict.fromkeys((Kind.RUN, Kind.SUMMARY_JOB, Kind.DELIVERY), "agents"),
}

logger = logging.getLogger(__name__)


def pass_on(ports: Ports, job: Key) -> None:
    send_job(ports.queue, _LANES.get(kind_of(job), "jobs"), job, _group(job))


def _group(job: Key) -> str:
    """Jobs of one group run one at a time."""
    match kind_of(job):
        case Kind.RUN | Kind.SUMMARY_JOB:
            return digest(*job)
        case Kind.DELIVERY:
            return f"webhooks-{int(digest(job.partition), 16) % WEBHOOKS_AT_ONCE}"
    return job.partition


def announce(ports: Ports, *jobs: Key) -> None:
    try:
        for job in jobs:
            pass_on(ports, job)
    except UnavailableError as error:
        logger.warning("A job waits for the sweeper: %s", error)
