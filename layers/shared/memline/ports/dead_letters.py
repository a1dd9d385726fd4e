"""Messages that were refused, or whose status could not be stored."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from memline.ports.queue import QueueMessage


@dataclass(frozen=True)
class DeadLetter:
    """A message in the dead-letter queue. `handle` is what that queue needs in order to remove it."""

    queue_message: QueueMessage
    """The message as it first arrived."""
    reason: str | None
    handle: str


class DeadLetters(Protocol):
    def count(self) -> int:
        """Return how many there are. The answer may lag."""

    def reading(self) -> AbstractContextManager[Iterator[DeadLetter]]:
        """Yield each dead letter once. On SQS, one space's come ten at a time, and more only as those are removed."""

    def remove(self, letter: DeadLetter) -> None: ...
