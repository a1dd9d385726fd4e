"""How messages are addressed on the queues."""

import secrets
from collections.abc import Mapping

from memline.domain.digest import full_digest
from memline.domain.values import dump_json
from memline.ports.queue import Queue, QueueName
from memline.ports.store import Key


def group_id(tenant: str, space: str) -> str:
    """Return a space's queue group. Names hold no line break, so it is unambiguous, and any producer can compute it."""
    return full_digest(f"{tenant}\n{space}")


def deduplication_id(tenant: str, event_id: str, body: str) -> str:
    return full_digest(f"{tenant}\n{event_id}\n{body}")


def first_arrival(attributes: Mapping[str, str]) -> int:
    """Return when SQS first had a message. One that was moved between queues has a new SentTimestamp."""
    return 1000 * min(int(attributes[name]) for name in ("SentTimestamp", "ApproximateFirstReceiveTimestamp"))


def send_job(queue: Queue, queue_name: QueueName, job: Key, group: str) -> None:
    """Ask a worker to look at a job. The job itself is in the store, so a lost message only delays it."""
    queue.send(queue_name, dump_json({"job": job}).decode(), group=group, deduplication=secrets.token_hex(16))
