"""Tells the right worker of a job. If the message is lost, the sweeper finds the job in the store."""

import logging

from memline.domain.digest import digest
from memline.domain.errors import UnavailableError
from memline.domain.time import MINUTE
from memline.ports import Ports
from memline.ports.queue import Lane
from memline.ports.store import Key
from memline.service.layout import Kind, kind_of
from memline.service.messages import send_job

RETRY_AFTER = 2 * MINUTE

_LANES: dict[Kind, Lane] = {
    Kind.INGESTION: "documents",  # Only its function has the parsers.
    # These wait for other servers, so none may hold up another.
    **dict.fromkeys((Kind.RUN, Kind.SUMMARY_JOB, Kind.DELIVERY), "agents"),
}

logger = logging.getLogger(__name__)


def pass_on(ports: Ports, job: Key) -> None:
    lane = _LANES.get(kind_of(job), "jobs")
    send_job(ports.queue, lane, job, digest(*job) if lane == "agents" else job.partition)


def announce(ports: Ports, *jobs: Key) -> None:
    try:
        for job in jobs:
            pass_on(ports, job)
    except UnavailableError as error:
        logger.warning("A job waits for the sweeper: %s", error)
