"""Reads a thread's messages with the current text of what they quote. A source that has gone is left out.

In the store, a reference has the hash of its memory's id, so that nothing of a forgotten memory remains. Snapshots and
exports have the id.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memline.domain.context.message_formats import RawMessage
from memline.domain.context.window import HistoryMessage
from memline.domain.optional_fields import when_set
from memline.domain.time import from_micros, to_micros
from memline.domain.values import dump_json
from memline.ports import Ports
from memline.ports.store import Put
from memline.service.storage.codec import Stored
from memline.service.storage.heads import Head
from memline.service.storage.keys import Scope
from memline.service.storage.logs import LogEntry, log_entry_key, put_log_entry, read_log
from memline.service.storage.memories import StoredRecord, load_records
from memline.service.storage.transactions import chunks
from memline.service.threads.quoting import Quotable, with_quote, without_quotes
from memline.wire.references import Reference

_RESOLVED_AT_ONCE = 32
_DEEPEST = 8
"""How far a message that quotes a message that quotes another is followed."""


class StoredReference(Stored):
    place: str
    call_id: str | None = when_set()
    escaped: bool | None = when_set()
    memory: str | None = when_set()
    arrived_at: datetime | None = when_set()
    seq: int | None = when_set()
    remembered: bool | None = when_set()
    start: int
    end: int
    length: int
    cut: bool | None = when_set()


@dataclass(frozen=True)
class StoredMessage:
    message: RawMessage
    format: str
    occurred_at: int
    references: Sequence[Reference] = ()

    @classmethod
    def of(cls, payload: bytes) -> "StoredMessage":
        stored = json.loads(payload)
        references = [StoredReference(**fields).to_api(Reference) for fields in stored.get("references", ())]
        return cls(stored["message"], stored["format"], stored["occurred_at"], references)

    def payload(self) -> bytes:
        """Return what is stored, which holds none of the quoted text."""
        message = without_quotes(self.message, self.references)
        stored = {"message": message, "format": self.format, "occurred_at": self.occurred_at}
        if self.references:
            stored["references"] = [StoredReference.from_api(each).model_dump(mode="json") for each in self.references]
        return dump_json(stored)

    def portable(self) -> dict[str, Any]:
        """Return its fields in a snapshot or an export."""
        return vars(self) | {"occurred_at": from_micros(self.occurred_at), "references": list(self.references) or None}


def to_store(scope: Scope, references: Sequence[Reference] | None) -> list[Reference]:
    """Return references as they are stored, given some that name memories by their ids."""
    return [each.model_copy(update={"memory": each.memory and scope.ref(each.memory)}) for each in references or ()]


def add_reference(entry: LogEntry, reference: Reference) -> Put:
    """Return the write that puts a reference in the place of text that a stored message holds."""
    old = StoredMessage.of(entry.payload)
    new = StoredMessage(old.message, old.format, old.occurred_at, [*old.references, reference])
    payload = dump_json(json.loads(entry.payload) | json.loads(new.payload()))  # Unknown fields stay.
    return Put(
        entry.item.key,
        put_log_entry(entry.item.key, entry.header, payload).body,
        entry.item.revision,
    )


def entries_at(ports: Ports, scope: Scope, head: Head, seqs: Iterable[int]) -> dict[int, LogEntry]:
    """Return those of these messages that the thread has. `ContentionError` means that it has changed."""
    keys = {seq: log_entry_key(scope, head.log_id, seq) for seq in seqs if 1 <= seq <= head.last_seq}
    items, entries = ports.store.get(keys.values()) if keys else {}, {}
    for seq, key in keys.items():
        entry = LogEntry.of(items[key]) if key in items else None
        if entry is None or entry.header.link or entry.header.pops > head.pops:
            _, entry = next(read_log(ports.store, scope, head.log_id, seq - 1, seq, pops=head.pops, page=1))
        entries[seq] = entry
    return entries


def resolved(
    ports: Ports, scope: Scope, head: Head, entries: Iterable[tuple[int, LogEntry]]
) -> Iterator[tuple[int, LogEntry, StoredMessage]]:
    """Yield each message as readers see it, with the references whose sources are still there."""
    for batch in chunks(entries, _RESOLVED_AT_ONCE):
        messages = resolve(ports, scope, head, {seq: StoredMessage.of(entry.payload) for seq, entry in batch})
        yield from ((seq, entry, messages[seq]) for seq, entry in batch)


def resolve(
    ports: Ports, scope: Scope, head: Head, messages: dict[int, StoredMessage], depth: int = 0
) -> dict[int, StoredMessage]:
    """Fill in the quoted text of messages, given by their sequence numbers, with a few reads for all of them."""
    references = [each for stored in messages.values() for each in stored.references]
    if not references or depth > _DEEPEST:
        return messages
    sources = _Sources(ports, scope, head, references, depth)
    return {seq: sources.fill(stored) for seq, stored in messages.items()}


class _Sources:
    def __init__(self, ports: Ports, scope: Scope, head: Head, references: Sequence[Reference], depth: int) -> None:
        self._entries = entries_at(ports, scope, head, {each.seq for each in references if each.seq})
        quoted = {seq for each in references if (seq := each.seq) in self._entries and seq and not each.remembered}
        stored = {seq: StoredMessage.of(self._entries[seq].payload) for seq in quoted}
        self._messages = resolve(ports, scope, head, stored, depth + 1)
        refs = {ref for each in references if (ref := self._ref(each))}
        self._records = {record.ref: record for record in load_records(ports.store, scope, refs)}
        self._now = ports.clock.now()

    def _ref(self, reference: Reference) -> str | None:
        entry = self._entries.get(reference.seq or 0)
        return entry.header.memory if entry and reference.remembered else reference.memory

    def _is_meant(self, reference: Reference, record: StoredRecord) -> bool:
        """Whether the record is the memory that was quoted, and not a later one with the same id."""
        if reference.arrived_at:
            return record.arrival == to_micros(reference.arrived_at)
        return self._entries[reference.seq or 0].log_id in record.log_ids

    def fill(self, stored: StoredMessage) -> StoredMessage:
        message, standing = stored.message, []
        for reference in stored.references:
            if record := self._records.get(self._ref(reference) or ""):
                if (memory := record.alive(self._now)) and self._is_meant(reference, record):
                    message = with_quote(message, reference, Quotable.of_memory(memory))
                    standing.append(reference.model_copy(update={"memory": memory.id if reference.memory else None}))
            elif reference.seq and not reference.remembered and (source := self._messages.get(reference.seq)):
                entry = HistoryMessage(reference.seq, source.format, source.message, source.occurred_at)
                message = with_quote(message, reference, Quotable.of_message(entry))
                standing.append(reference)
        return StoredMessage(message, stored.format, stored.occurred_at, standing)
