"""The small items that decide what is part of a thread or document. One write shows or hides any number of others."""

import math
from collections.abc import Iterable, Mapping
from typing import Self

from pydantic import BaseModel, Field

from memline.ports.store import ABSENT, Item, Key, Put, revision_of
from memline.service.storage.keys import Kind, Scope


class Head(BaseModel):
    """A thread. Once that is deleted only its counters remain, so that no version or strand id comes back."""

    name: str | None = None
    strand: str = ""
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
    revision: str = Field(ABSENT, exclude=True)

    @classmethod
    def of(cls, item: Item | None) -> Self:
        head = cls.model_validate_json(item.body) if item else cls()
        head.revision = revision_of(item)
        return head

    @property
    def until(self) -> float:
        return -math.inf if self.name is None else math.inf if self.expires_at is None else self.expires_at


class StrandNote(BaseModel):
    """Kept for a strand that was written ahead of its commit, and for one that waits to be cleared."""

    scope: Scope
    length: int = 0
    part_of: str | None = None
    """The strand of the thread or file that it has joined, which may be itself."""
    doomed: bool = False

    def put(self, strand: str, expected: str, due: int | None) -> Put:
        return Put(self.scope.key(Kind.STRAND, strand), self.model_dump_json().encode(), expected, due=due)


def holder_keys(scope: Scope, refs: Iterable[str]) -> set[Key]:
    held = [ref.split(".") for ref in refs if "." in ref]
    return {key for _, head, strand in held for key in (scope.key(Kind.THREAD, head), scope.key(Kind.STRAND, strand))}


class Holders:
    """Says, from the items that `holder_keys` named, until when a message's memory or a chunk counts."""

    def __init__(self, scope: Scope, items: Mapping[Key, Item]) -> None:
        self._scope, self._items = scope, items

    def until(self, ref: str, strand: str) -> float:
        _, thread, _ = ref.split(".")
        head = Head.of(self._items.get(self._scope.key(Kind.THREAD, thread)))
        note = self._items.get(self._scope.key(Kind.STRAND, strand))
        joined = strand == head.strand or (note and StrandNote.model_validate_json(note.body).part_of == head.strand)
        return head.until if joined else -math.inf
