"""Redacts messages: overwrites them with blank ones, and removes what the thread holds of them elsewhere.

A redacted message keeps two hashes of its original, by which it is recognised when a client sends it again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from memline.domain.context.blanking import blanked
from memline.domain.context.message_matching import Fingerprint
from memline.domain.errors import NotFoundError
from memline.ports import Ports
from memline.ports.store import MAX_WRITES, ContentionError, Delete, Put, Write, get_one, revision_of
from memline.service.storage.heads import Head
from memline.service.storage.idempotency import Idempotency, Step
from memline.service.storage.jobs import announce
from memline.service.storage.keys import Prefix, Scope, message_place, prefix_of
from memline.service.storage.logs import LogEntry, log_entry_key, put_log_entry, read_log
from memline.service.storage.memories import load_message_records, rewrite
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import chunks, retry_on_conflict
from memline.service.threads.references import StoredMessage, entries_at, resolve
from memline.service.threads.summary_jobs import remake_summary, summary_job_key
from memline.service.threads.threads import ThreadEdit, no_thread, summary_key
from memline.wire.threads import RedactRequest, ThreadMessage

_REDACTED_AT_ONCE = 50
_PAGE = 256


def redact_message(
    ports: Ports, space: Space, name: str, request: RedactRequest, idempotency: Idempotency
) -> ThreadMessage:
    """Blank a message and forget its memory, in one commit."""
    scope, seq, redactor = space.scope, request.seq, Redactor(ports, space.scope)

    def find(edit: ThreadEdit) -> LogEntry:
        if not edit.existed:
            raise no_thread()
        if seq > edit.head.last_seq:
            raise NotFoundError(f"the thread has no message {seq}", field="seq")
        return entries_at(ports, scope, edit.head, [seq])[seq]

    def step() -> Step:
        edit = ThreadEdit(ports, scope, name)
        entry = find(edit)
        writes = redactor.plan(edit, {seq: entry})
        for record in load_message_records(ports.store, scope, [entry.header.memory] if entry.header.memory else []):
            if entry.log_id in record.log_ids:
                writes += rewrite(space, record, record.tombstone(idempotency.at, edit.now), edit.now)
        return writes, {"summarises": any(prefix_of(write.key) == Prefix.SUMMARY_JOB for write in writes)}

    if idempotency.once(step)["summarises"]:
        announce(ports, summary_job_key(scope, name))
    stored = StoredMessage.of(retry_on_conflict(lambda: find(ThreadEdit(ports, scope, name))).payload)
    return ThreadMessage(seq=seq, message=blanked(stored.message), redacted=True)


@dataclass
class _ThreadScan:
    """What one read of a whole thread has found."""

    by_memory: dict[str, int] = field(default_factory=dict)
    repeats: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The numbers of the proxy's second copies, by the hash of what they say."""


class Redactor:
    """Redacts for one request, and reads a whole thread only where a memory's id does not lead to its message."""

    def __init__(self, ports: Ports, scope: Scope) -> None:
        self._ports, self._scope = ports, scope
        self._scans: dict[tuple[str, int, int], _ThreadScan] = {}

    def redact_sources(self, memory_ids: Iterable[str]) -> None:
        """Blank the messages that these memories were made from, even if the memories have been forgotten."""
        threads: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for memory_id in memory_ids:
            if place := message_place(memory_id):
                threads[place[0]][self._scope.ref(memory_id)] = place[1]
        for name, positions in threads.items():
            retry_on_conflict(partial(self._redact_in, name, positions))

    def _redact_in(self, name: str, positions: dict[str, int]) -> None:
        edit = ThreadEdit(self._ports, self._scope, name)
        if edit.existed:
            self._commit(self.plan(edit, self._find(edit.head, positions), positions))

    def _commit(self, writes: list[Write]) -> None:
        if writes:
            self._ports.store.commit(writes)
            announce(self._ports, *(write.key for write in writes if prefix_of(write.key) == Prefix.SUMMARY_JOB))

    def _find(self, head: Head, positions: dict[str, int]) -> dict[int, LogEntry]:
        """Return the messages by their numbers. A replace or a long append gives them others than their ids have."""
        entries = entries_at(self._ports, self._scope, head, positions.values())
        found = {seq: entry for seq, entry in entries.items() if _memory_of(entry) in positions}
        if len(found) == len(positions):
            return found
        seqs = self._scan(head).by_memory
        return entries_at(self._ports, self._scope, head, [seqs[ref] for ref in positions if ref in seqs])

    def _scan(self, head: Head) -> _ThreadScan:
        if (state := (head.log_id, head.pops, head.last_seq)) not in self._scans:
            scan, store = _ThreadScan(), self._ports.store
            for seq, entry in read_log(store, self._scope, head.log_id, 0, head.last_seq, pops=head.pops, page=_PAGE):
                if ref := _memory_of(entry):
                    scan.by_memory[ref] = seq
                if entry.header.repeat:
                    scan.repeats[_said(entry)].append(seq)
            self._scans[state] = scan
        return self._scans[state]

    def plan(self, edit: ThreadEdit, entries: dict[int, LogEntry], refs: Collection[str] = ()) -> list[Write]:
        """Return the writes that blank the messages, after deleting the items beside the thread that may quote them."""
        head, said = edit.head, set(map(_said, entries.values()))
        for batch in chunks(self._quoting_items(head, said, refs), MAX_WRITES):
            self._ports.store.commit([entry.delete() for entry in batch])
        if head.has_repeats and entries:
            repeats = (seq for text in said for seq in self._scan(head).repeats[text])
            entries = entries_at(self._ports, self._scope, head, repeats) | entries
        waiting = [(seq, entry) for seq, entry in entries.items() if not entry.header.redacted]
        if len(waiting) > _REDACTED_AT_ONCE:
            self._commit(self._blank(edit, dict(waiting[:_REDACTED_AT_ONCE])))
            raise ContentionError  # The next attempt reads the new head, and carries on.
        return self._blank(edit, dict(waiting)) if waiting else []

    def _quoting_items(self, head: Head, said: Collection[str], refs: Collection[str]) -> Iterator[LogEntry]:
        """Yield the popped copies of these messages, and a chat model's reasons for refusing, which may quote any."""
        start, end = (log_entry_key(self._scope, head.log_id, name) for name in ("popped-", "reason."))
        for entry in map(LogEntry.of, self._ports.store.scan(start.partition, after=start.sort, before=end.sort)):
            if not entry.item.key.sort.startswith(start.sort) or _memory_of(entry) in refs or _said(entry) in said:
                yield entry

    def _blank(self, edit: ThreadEdit, entries: dict[int, LogEntry]) -> list[Write]:
        store, scope, head = self._ports.store, self._scope, edit.head
        stored = {seq: StoredMessage.of(entry.payload) for seq, entry in entries.items()}
        originals = resolve(self._ports, scope, head, stored)
        writes: list[Write] = [_overwrite(entries[seq], original) for seq, original in originals.items()]
        head.redactions = (head.redactions or 0) + 1
        head.overwritten = {entry.item.key.sort: entry.item.revision for entry in entries.values()}
        if head.summarised >= min(entries):
            key = summary_key(scope, head)
            writes.append(Delete(key, revision_of(get_one(store, key)), shred=True))
            writes.append(remake_summary(store, scope, head, head.summarised, edit.now))
            head.summarised = 0
        return [*writes, *edit.writes()]


def _overwrite(entry: LogEntry, original: StoredMessage) -> Put:
    header = entry.header.model_copy(update={"redacted": Fingerprint.of(original.message)})
    payload = StoredMessage(blanked(original.message), original.format, original.occurred_at).payload()
    key = entry.item.key
    return Put(key, put_log_entry(key, header, payload).body, entry.item.revision, shred=True)


def _memory_of(entry: LogEntry) -> str | None:
    return entry.header.memory or entry.header.former_memory


def _said(entry: LogEntry) -> str:
    return (entry.header.redacted or Fingerprint.of(StoredMessage.of(entry.payload).message)).said
