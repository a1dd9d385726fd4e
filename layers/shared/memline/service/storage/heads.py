"""The small items that decide what is part of a thread or document. One write shows or hides any number of others."""

import math
from collections.abc import Iterable, Mapping

from pydantic import Field

from memline.ports.store import Item, Key, Put
from memline.service.storage.codec import Stored, StoredWithRevision
from memline.service.storage.keys import Prefix, Scope


class Head(StoredWithRevision):
    """A thread. Once that is deleted only its counters remain, so that no version or strand id comes back."""

    name: str | None = None
    log_id: str = Field(default="", alias="strand")
    generation: int = 0
    """How many strands it has let go."""
    last_seq: int = 0
    pops: int = 0
    state_version: int = 0
    summarised: int = 0
    """The last message that its summary covers."""
    created_at: int = 0
    updated_at: int = 0
    expires_at: int | None = None

    @property
    def until(self) -> float:
        return -math.inf if self.name is None else math.inf if self.expires_at is None else self.expires_at


class LogState(Stored):
    """Kept for a strand that was written ahead of its commit, and for one that waits to be cleared."""

    scope: Scope
    length: int = 0
    part_of: str | None = None
    """The strand of the thread or file that it has joined, which may be itself."""
    released: bool = Field(default=False, alias="doomed")

    def put(self, log_id: str, expected: str, scheduled_at: int | None) -> Put:
        return Put(self.scope.key(Prefix.LOG, log_id), self.encode(), expected, scheduled_at=scheduled_at)


def holder_keys(scope: Scope, refs: Iterable[str]) -> set[Key]:
    held = [ref.split(".") for ref in refs if "." in ref]
    return {key for _, head, log_id in held for key in (scope.key(Prefix.HEAD, head), scope.key(Prefix.LOG, log_id))}


class Holders:
    """Says, from the items that `holder_keys` named, until when a message's memory or a chunk counts."""

    def __init__(self, scope: Scope, items: Mapping[Key, Item]) -> None:
        self._scope, self._items = scope, items

    def until(self, ref: str, log_id: str) -> float:
        _, thread, _ = ref.split(".")
        head = Head.of(self._items.get(self._scope.key(Prefix.HEAD, thread)))
        state = self._items.get(self._scope.key(Prefix.LOG, log_id))
        joined = log_id == head.log_id or (state and LogState.decode(state.body).part_of == head.log_id)
        return head.until if joined else -math.inf
