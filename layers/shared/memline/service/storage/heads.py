"""Heads: the small items that say which log holds the content of a thread or document.

Content counts only while a head points to its log, so one write to the head shows or hides any number of items.
"""

import math
from collections.abc import Iterable, Mapping

from pydantic import Field

from memline.domain.optional_fields import when_set
from memline.ports.store import Item, Key, Put
from memline.service.storage.codec import Stored, StoredWithRevision
from memline.service.storage.keys import Prefix, Scope


class Head(StoredWithRevision):
    """The head of a thread. A deleted thread keeps its counters, so that no version or log id is used twice."""

    name: str | None = None
    log_id: str = Field(default="", alias="strand")
    generation: int = 0
    """How many logs the thread has released."""
    last_seq: int = 0
    pops: int = 0
    state_version: int = 0
    summarised: int = 0
    """The sequence number of the last message that the thread's summary covers."""
    redactions: int | None = when_set()
    """How many commits have redacted messages. A summary or a replace that began before one must start again."""
    overwritten: dict[str, str] | None = when_set()
    """If the last edit was a redaction, the sort keys of its entries and the revisions that they had before."""
    has_repeats: bool | None = when_set()
    """Whether the proxy has stored any of its messages a second time."""
    created_at: int = 0
    updated_at: int = 0
    expires_at: int | None = None

    @property
    def until(self) -> float:
        """Return the time until which the thread exists: minus infinity if it is deleted, infinity if permanent."""
        return -math.inf if self.name is None else math.inf if self.expires_at is None else self.expires_at


class LogState(Stored):
    """Stored for a log that was staged before its commit, and for one that waits to be cleared."""

    scope: Scope
    length: int = 0
    part_of: str | None = None
    """The log of the thread or file that this one is attached to, which may be this log itself."""
    released: bool = Field(default=False, alias="doomed")

    def put(self, log_id: str, expected: str, scheduled_at: int | None) -> Put:
        return Put(self.scope.key(Prefix.LOG, log_id), self.encode(), expected, scheduled_at=scheduled_at)


def holder_keys(scope: Scope, refs: Iterable[str]) -> set[Key]:
    """Return the keys of the heads and log states that decide whether these memories are still live.

    Only the memory of a message or of a document's chunk has any: it is "held" by its thread or document.
    """
    held = [ref.split(".") for ref in refs if "." in ref]
    return {key for _, head, log_id in held for key in (scope.key(Prefix.HEAD, head), scope.key(Prefix.LOG, log_id))}


class Holders:
    """Says until when the memory of a message or chunk is live, given the items that `holder_keys` named."""

    def __init__(self, scope: Scope, items: Mapping[Key, Item]) -> None:
        self._scope, self._items = scope, items

    def until(self, ref: str, log_id: str) -> float:
        """Return when the memory's thread or document ends, or minus infinity if the log is no longer part of it."""
        _, thread, _ = ref.split(".")
        head = Head.of(self._items.get(self._scope.key(Prefix.HEAD, thread)))
        state = self._items.get(self._scope.key(Prefix.LOG, log_id))
        joined = log_id == head.log_id or (state and LogState.decode(state.body).part_of == head.log_id)
        return head.until if joined else -math.inf
