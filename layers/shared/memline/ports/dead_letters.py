"""Messages that were refused, or whose status could not be stored."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from memline.ports.queue import QueueMessage


@dataclass(frozen=True)
class DeadLetter:
    queue_message: QueueMessage
    """As it first arrived."""
    reason: str | None
    handle: str


class DeadLetters(Protocol):
    def count(self) -> int:
        """The answer may lag."""

    def reading(self) -> AbstractContextManager[Iterator[DeadLetter]]:
        """Yield each once. On SQS, those of one space come ten at a time, and more only as these are removed."""

    def remove(self, letter: DeadLetter) -> None: ...
