"""The kinds of record that the store holds, and what generic code does with each: erase, export, sweep and run it.

`service/dispatch/registry.py` lists them. The list is passed in through `Ports`, so that low-level code can queue a job
without importing the feature that runs it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel

from memline.ports.queue import QueueName
from memline.ports.store import Item, Key

if TYPE_CHECKING:
    from memline.ports import Ports


@dataclass(frozen=True)
class Job:
    """Says how a worker runs a stored job."""

    run: Callable[["Ports", Key, Callable[[], bool]], bool]
    """Takes the job's key and a function that says when to stop. Returns False if the job must be queued again."""
    queue_name: QueueName = "jobs"
    group: Callable[[Key], str] = lambda key: key.partition
    """Jobs of one group run one at a time."""


@dataclass(frozen=True)
class Exportable:
    """Marks a kind whose items are exported as they are stored, and checked against their stored type on import."""

    name: str
    stored_type: type[BaseModel]


@dataclass(frozen=True)
class RecordKind:
    """One kind of stored item, and how erase, export, the workers and the sweeper treat it."""

    prefix: str
    """The letter that starts the partition of its keys."""
    outlives_erase: bool = False
    counted_as: str | None = None
    """The name under which an erase's receipt counts its items."""
    exportable: Exportable | None = None
    """None for derived data, and for kinds whose export has a format of its own in `client/transfer/kinds`."""
    job: Job | None = None
    when_scheduled: Callable[["Ports", Item], None] | None = None
    """What the sweeper does at an item's scheduled time.

    By default it queues a job again, and deletes anything else.
    """
    scheduled_time_is_expiry: bool = False
    """Whether the scheduled time is a caller's `expires_at`, which must never be moved."""


class Registry:
    def __init__(self, *kinds: RecordKind) -> None:
        self._by_prefix = {kind.prefix: kind for kind in kinds}
        if len(self._by_prefix) < len(kinds):
            raise ValueError("two kinds of record have the same prefix")

    def __iter__(self) -> Iterator[RecordKind]:
        return iter(self._by_prefix.values())

    def kind_of(self, key: Key) -> RecordKind | None:
        """Return the kind of a key, or None for one that only a newer Memline knows."""
        return self._by_prefix.get(key.partition.partition("|")[0])
