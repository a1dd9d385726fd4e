"""A memory as it is stored, and the writes that keep its items consistent."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import Field, TypeAdapter

from memline.domain import vectors as packing
from memline.domain.digest import digest
from memline.domain.filters.conditions import Filter, clues, matches
from memline.domain.memory import Memory, fields_of, searchable_text
from memline.domain.optional_fields import when_set
from memline.domain.ranking.cues import cues
from memline.domain.ranking.index_entry import Features, Flag, IndexEntry, pack_features
from memline.domain.text.terms import term, words
from memline.domain.time import from_micros, to_micros
from memline.domain.vectors import Vectors
from memline.ports.store import ABSENT, Delete, Item, Key, Put, Store, Write, revision_of
from memline.service.storage.codec import Stored, StoredWithRevision
from memline.service.storage.heads import Holders, holder_keys
from memline.service.storage.keys import Prefix, Scope, sortable
from memline.service.storage.outbox import put_outbox_entry
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import read_until_whole
from memline.wire.memories import Order

_TAG_BYTES = 32
_MACHINE_ROLES = ("assistant", "ai", "tool", "function")
SCOPE_JSON = TypeAdapter(Scope)


class StoredCitation(Stored):
    document: str
    filename: str | None = None
    page: int | None = None
    heading: str | None = None
    start: int
    end: int


class StoredMemory(Stored):
    id: str
    content: str
    metadata: dict[str, Any]
    agent_id: str | None = None
    thread_id: str | None = None
    role: str | None = None
    author: str | None = None
    occurred_at: datetime | None = None
    importance: float
    expires_at: datetime | None = None
    version: int
    created_at: datetime
    updated_at: datetime
    supersedes: list[str] | None = when_set()
    superseded_at: datetime | None = when_set()
    citation: StoredCitation | None = when_set()


class StoredRecord(StoredWithRevision):
    """A memory, or the tombstone of one. It is stored under the hash of its id."""

    stored_memory: StoredMemory | None = Field(default=None, alias="memory")
    version: int = 0
    at: int = -(2**63)
    """The time of the last write, by which late events are judged."""
    sequence_number: int = Field(default=0, alias="serial")
    """Grows with every write, and unlike the version never starts again."""
    arrival: int = 0
    """Orders memories that were created at the same time."""
    supplied: str | None = None
    """The hash of the caller's vector."""
    superseded_at: int | None = None
    """Kept without a memory too: the add that it outdates may still be in the queue."""
    held: bool = False
    """Whether it counts only while its message is in a thread, or its chunk in a document."""
    moved_to: str | None = when_set()
    """The strand that holds it, if an import or a replace has made that another than the one in its id."""
    also_held_by: list[str] | None = when_set()
    """The strands of replaces that keep its message. Whichever strand becomes the thread, the memory counts."""
    held_until: float = Field(math.inf, exclude=True)
    ref: str = Field("", exclude=True)
    converted: Memory | None = Field(default=None, exclude=True)

    @property
    def memory(self) -> Memory | None:
        """The memory, even if it has expired or lost its thread. `alive` leaves those out."""
        if self.converted is None and self.stored_memory:
            self.converted = Memory.model_validate(vars(self.stored_memory), from_attributes=True)
        return self.converted

    @property
    def log_ids(self) -> list[str]:
        return [self.moved_to or self.ref.rpartition(".")[2], *(self.also_held_by or ())] if self.held else []

    def alive(self, now: int) -> Memory | None:
        memory = self.memory if now < self.held_until else None
        return memory if memory and not (memory.expires_at and to_micros(memory.expires_at) <= now) else None

    def matching(self, filter: Filter | None, now: int) -> Memory | None:
        memory = self.alive(now)
        return memory if memory and (filter is None or matches(filter, fields_of(memory, filter))) else None

    @property
    def vector_tag(self) -> str:
        """Tells whether saved vectors belong to this write. A change of metadata keeps them."""
        return self.supplied or digest(searchable_text(self.memory) if self.memory else "")

    def succeeded_by(self, memory: Memory | None, at: int, now: int, **changes: Any) -> "StoredRecord":
        """Return the record that follows this one, with another state of its memory or with none."""
        return self.model_copy(
            update={
                "stored_memory": memory and StoredMemory.from_api(memory, updating=self.stored_memory),
                "converted": memory,
                "version": memory.version if memory else self.version,
                "at": max(at, self.at),
                "sequence_number": max(now, self.sequence_number + 1),
                **changes,
            }
        )

    def superseded(self, at: int, now: int) -> "StoredRecord":
        """Its version and time stay, as nothing that its own writer said has changed."""
        memory = self.memory and self.memory.model_copy(update={"superseded_at": from_micros(at)})
        return self.succeeded_by(memory, self.at, now, superseded_at=at)

    def tombstone(self, at: int, now: int) -> "StoredRecord":
        """Return what a forget leaves. Unknown fields go too, as they may hold the memory's text."""
        return self.emptied().succeeded_by(None, at, now, supplied=None, held=False, moved_to=None, also_held_by=None)

    def emptied(self) -> "StoredRecord":
        """Return the record without its memory and its unknown fields, ready for a memory that replaces it."""
        known: dict[str, Any] = vars(self) | {"stored_memory": None, "converted": None}
        return StoredRecord.model_construct(**known)


@dataclass
class Embedded:
    """A record with its vectors, if it has them yet."""

    scope: Scope
    record: StoredRecord
    vectors: Vectors | None
    saved: Item | None
    """The item of vectors in the store, which may be an earlier write's."""

    @property
    def lacks_supplied_vectors(self) -> bool:
        """A caller's vectors are committed with their record, so this means that half of that commit was read."""
        return bool(self.record.supplied) and self.vectors is None

    def entry(self, width: int) -> IndexEntry:
        record, vectors = self.record, self.vectors
        assert record.memory
        text = words(searchable_text(record.memory))
        rows = np.empty((0, width), np.float32) if vectors is None else packing.unit(packing.pooled(vectors))
        features = _features(self.scope, record.memory, record.arrival, text)
        return IndexEntry(
            record.ref,
            record.sequence_number,
            np.array(list(map(term, text)), np.uint64),
            rows,
            pack_features(features),
        )


def _features(scope: Scope, memory: Memory, arrival: int, text: list[str]) -> Features:
    flags = cues(memory.content, text) | Flag.DATED.value * bool(memory.occurred_at)
    flags |= Flag.BY_MACHINE.value * ((memory.role or "").lower() in _MACHINE_ROLES)
    thread = int(scope.thread_ref(memory.thread_id)[:16], 16) if memory.thread_id else 0
    time = to_micros(memory.occurred_at or memory.created_at)
    return Features(thread, time, arrival, memory.importance, len(words(memory.author or "")), flags)


def _record(ref: str, item: Item | None, holders: Holders) -> StoredRecord:
    record = StoredRecord.of(item)
    record.ref = ref
    if record.held:
        record.held_until = max(holders.until(ref, log_id) for log_id in record.log_ids)
    return record


def load_records(store: Store, scope: Scope, refs: Iterable[str]) -> list[StoredRecord]:
    """Return a record for every ref, in order; an empty one where nothing is stored."""
    keys = [scope.key(Prefix.MEMORY, ref) for ref in refs]
    items = store.get([*keys, *holder_keys(scope, (key.sort for key in keys))])
    holders = Holders(scope, items)
    return [_record(key.sort, items.get(key), holders) for key in keys]


def load_matching(
    store: Store, scope: Scope, refs: Sequence[str], filter: Filter | None, now: int
) -> dict[str, Memory]:
    """Return the live memories that match, by ref. Most of those that a rare filter leaves out are never parsed."""
    records = scope.partition(Prefix.MEMORY)
    items = store.get([*(Key(records, ref) for ref in refs), *holder_keys(scope, refs)])
    likely = [item for key, item in items.items() if key.partition == records]
    for texts in clues(filter) if filter else ():
        likely = [item for item in likely if any(map(item.body.__contains__, texts))]
    holders = Holders(scope, items)
    found = (_record(item.key.sort, item, holders) for item in likely)
    return {record.ref: memory for record in found if (memory := record.matching(filter, now))}


def load_message_records(store: Store, scope: Scope, refs: Sequence[str]) -> list[StoredRecord]:
    """Return the records that messages point to. Each was committed with its message, and may show a moment later."""
    return read_until_whole(
        lambda: load_records(store, scope, refs), lambda records: all(r.revision != ABSENT for r in records)
    )


def load_embedded(store: Store, scope: Scope, refs: Iterable[str], *, of_messages: bool = False) -> list[Embedded]:
    """With `of_messages`, the refs come from messages, so each should have a record."""
    wanted = list(refs)

    def is_whole(items: list[Embedded]) -> bool:
        missing = of_messages and any(item.record.revision == ABSENT for item in items)
        return not missing and not any(item.lacks_supplied_vectors for item in items)

    return read_until_whole(lambda: _read_embedded(store, scope, wanted), is_whole)


def _read_embedded(store: Store, scope: Scope, refs: Iterable[str]) -> list[Embedded]:
    pairs = [(scope.key(Prefix.MEMORY, ref), scope.key(Prefix.VECTORS, ref)) for ref in refs]
    items = store.get([*(key for pair in pairs for key in pair), *holder_keys(scope, (key.sort for key, _ in pairs))])
    holders, loaded = Holders(scope, items), []
    for record_key, vectors_key in pairs:
        record, saved = _record(record_key.sort, items.get(record_key), holders), items.get(vectors_key)
        current = saved and record.memory and saved.body[:_TAG_BYTES] == record.vector_tag.encode()
        vectors = packing.unpack(saved.body, _TAG_BYTES) if saved and current else None
        loaded.append(Embedded(scope, record, vectors, saved))
    return loaded


def put_vectors(scope: Scope, record: StoredRecord, vectors: Vectors, over: Item | None) -> Put:
    body = record.vector_tag.encode() + packing.pack(vectors)
    return Put(scope.key(Prefix.VECTORS, record.ref), body, revision_of(over))


def rewrite(
    space: Space, old: StoredRecord, new: StoredRecord, now: int, *, keep_until: int | None = None
) -> list[Write]:
    """Return at most five writes that turn one record into the other, provided that `old` is still current."""
    scope = space.scope
    body = new.encode()
    writes: list[Write] = [Put(scope.key(Prefix.MEMORY, old.ref), body, old.revision, keep_until=keep_until)]
    before, after = _listings(scope, old), _listings(scope, new)
    writes += [Delete(key, shred=True) for key in before if key not in after]
    writes += [put for key, put in after.items() if before.get(key) != put]
    if old.memory or new.memory:
        writes.append(put_outbox_entry(space, old.ref, new.sequence_number, now))
    return writes


def put_holders(scope: Scope, record: StoredRecord, log_ids: Sequence[str]) -> Put:
    """Return the write that changes which strands hold a memory, and nothing that a reader or the index sees."""
    first, *others = dict.fromkeys(log_ids)
    moved = record.model_copy(update={"moved_to": first, "also_held_by": others or None})
    return Put(scope.key(Prefix.MEMORY, record.ref), moved.encode(), record.revision)


def release(space: Space, record: StoredRecord, log_id: str, now: int) -> list[Write]:
    """Return the writes that take a memory from a strand. It is forgotten when no other holds it."""
    if others := [other for other in record.log_ids if other != log_id]:
        return [put_holders(space.scope, record, others)]
    return rewrite(space, record, record.tombstone(now, now), now)


def _listings(scope: Scope, record: StoredRecord) -> dict[Key, Put]:
    if record.memory is None:
        return {}
    position = f"{sortable(to_micros(record.memory.created_at))}{sortable(record.arrival)}:{record.ref}"
    by_time, by_id = scope.key(Prefix.BY_TIME, position), scope.key(Prefix.BY_ID, record.memory.id)
    # The listing falls due when the memory expires, and then tells the sweeper whose it is.
    expires = to_micros(record.memory.expires_at) if record.memory.expires_at else None
    owner = b"" if expires is None else SCOPE_JSON.dump_json(scope)
    return {by_time: Put(by_time, owner, scheduled_at=expires), by_id: Put(by_id, b"")}


def listed_ref(by_time: Key) -> str:
    return by_time.sort.partition(":")[2]


def walk(store: Store, scope: Scope, order: Order, after: str | None, page: int) -> Iterator[tuple[str, str]]:
    """Yield the position and ref of every memory that follows a position."""
    by_id, descending = order.endswith("id"), order.startswith("-")
    for item in store.scan(
        scope.partition(Prefix.BY_ID if by_id else Prefix.BY_TIME),
        after=None if descending else after,
        before=after if descending else None,
        descending=descending,
        page=page,
    ):
        yield item.key.sort, scope.ref(item.key.sort) if by_id else listed_ref(item.key)
