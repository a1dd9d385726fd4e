"""Messages for the workers."""

from dataclasses import dataclass
from typing import Literal, Protocol

QueueName = Literal["events", "jobs", "documents", "agents"]

MAX_DELIVERIES = 5
"""How often an event is tried before it shows as failed."""

LAST_DELIVERY = 8
"""The redrive policies allow a few more, for timeouts and crashes. The last is used to record the failure."""


@dataclass(frozen=True)
class QueueMessage:
    id: str
    body: str
    arrived_at: int
    """When the broker first received it."""
    attempt: int
    source: str = ""
    """The queue that the message came from, for a broker that needs this to postpone it."""
    receipt: str = ""
    """The broker's handle for this delivery of the message, which is also needed to postpone it."""


class Queue(Protocol):
    def send(self, queue_name: QueueName, body: str, *, group: str, deduplication: str) -> None:
        """Deliver the message at least once, after earlier ones of its group."""

    def postpone(self, queue_message: QueueMessage) -> None:
        """Deliver a message that failed again after a pause, which grows with its attempts. Its group waits for it."""

    def reject(self, queue_message: QueueMessage, reason: str) -> None:
        """Put a message that can never succeed with the dead letters."""
