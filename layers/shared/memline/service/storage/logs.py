"""Logs, which hold a thread's messages or a file's bytes. Each entry is stored under the position where it ends.

A write that is too large for one transaction is staged in a new log, which nothing points to yet. One small commit then
makes that log the thread or file, or links it to the end of the existing log. So no item grows with history, and every
write is all or nothing.
"""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

from memline.domain.context.message_matching import Fingerprint
from memline.domain.errors import ConflictError, UnavailableError
from memline.domain.time import MINUTE, SECOND
from memline.ports import Ports
from memline.ports.store import (
    ABSENT,
    ANY,
    MAX_WRITES,
    Check,
    ContentionError,
    Delete,
    Item,
    Key,
    Put,
    Store,
    Write,
    get_one,
    revision_of,
)
from memline.service.storage.codec import Stored
from memline.service.storage.heads import LogState
from memline.service.storage.jobs import RETRY_AFTER, announce
from memline.service.storage.keys import Prefix, Scope, prefix_of
from memline.service.storage.memories import load_message_records, release
from memline.service.storage.spaces import Space, current_spaces
from memline.service.storage.transactions import retry_on_conflict

UPLOAD_PATIENCE = 60 * MINUTE
"""How long after its latest part an upload is given up."""

_CLEARED_AT_ONCE = (MAX_WRITES - 1) // 5
_STEPS_IN_A_REQUEST = 10

logger = logging.getLogger(__name__)


class EntryHeader(Stored):
    """What is stored in front of an entry's payload. `length` counts messages or bytes, and `memory` is a ref."""

    length: int
    pops: int = 0
    """How many pops the thread had seen when this was written. It shows a reader that the entry is newer than its head.
    """
    memory: str | None = None
    position: int | None = None
    """The position in the id of the entry's memory, where that may differ from the entry's own."""
    forgotten: bool = False
    """Whether the message's memory may have been forgotten, so that a replace must not create one for it."""
    former_memory: str | None = None
    """The ref of a memory that it no longer has, by which a later forget can still find it."""
    redacted: Fingerprint | None = None
    """If the message has been redacted, the hashes of its original."""
    repeat: bool = False
    """Whether the proxy stored it a second time, as part of a history that its client had edited."""
    was: int = 0
    """If a replace has kept the message, the position that it had in the thread before."""
    reach: int = 0
    """The highest `was` in this log up to this entry."""
    link: str | None = None
    """The id of another log, whose entries are read in place of this one."""


@dataclass(frozen=True)
class LogEntry:
    """One stored entry of a log: a message, a document's chunk, some of a file's bytes, or a link to another log."""

    log_id: str
    end: int
    header: EntryHeader
    payload: bytes
    item: Item

    @classmethod
    def of(cls, item: Item) -> "LogEntry":
        log_id, _, end = item.key.sort.partition(":")
        header, _, payload = item.body.partition(b"\n")
        return cls(log_id, int(end) if end.isdigit() else 0, EntryHeader.decode(header), payload, item)

    def delete(self) -> Delete:
        return Delete(self.item.key, self.item.revision, shred=True)


LogWriter = Callable[[str, int, int], tuple[list[Write], int]]
"""Writes the next part of some content.

It takes a log's id, the position to start at, and how much of the content is already written. It returns the writes and
the length that they cover.
"""


def new_log_id() -> str:
    return secrets.token_hex(8)


def log_entry_key(scope: Scope, log_id: str, end: int | str) -> Key:
    """Return the key of the entry that ends at a position, or of a named extra such as the summary."""
    return scope.key(Prefix.LOG_ENTRY, f"{log_id}:{end:016}" if isinstance(end, int) else f"{log_id}:{end}")


def put_log_entry(key: Key, header: EntryHeader, payload: bytes = b"", *, scheduled_at: int | None = None) -> Put:
    return Put(key, header.encode(leave_out_defaults=True) + b"\n" + payload, ABSENT, scheduled_at=scheduled_at)


def _scan_entries(store: Store, scope: Scope, log_id: str, after: int, page: int) -> Iterator[LogEntry]:
    start = log_entry_key(scope, log_id, after)
    # Start just past the key: DynamoDB's ranges include their bounds, so that entry would take a place on the page.
    return map(LogEntry.of, store.scan(start.partition, after=f"{start.sort}.", before=f"{log_id}::", page=page))


def read_log(
    store: Store, scope: Scope, log_id: str, start: int, end: int, *, pops: int = 0, page: int = 100
) -> Iterator[tuple[int, LogEntry]]:
    """Yield the entries that cover a range, each with the position where it ends.

    Raises `ContentionError` if the log has changed since its head was read.
    """
    stored = _scan_entries(store, scope, log_id, start, page)
    while start < end:
        entry = next(stored, None)
        if entry is None or entry.header.pops > pops or (begin := entry.end - entry.header.length) > start:
            raise ContentionError
        if entry.header.link:
            linked = read_log(store, scope, entry.header.link, start - begin, min(end, entry.end) - begin, page=page)
            yield from ((begin + position, inner) for position, inner in linked)
        else:
            yield entry.end, entry
        start = entry.end


def _broken_upload(reason: str) -> ConflictError:
    return ConflictError(f"{reason}; send it again from its first part", code="upload_conflict", field="upload")


def stage_log(ports: Ports, scope: Scope, log_id: str, offset: int, length: int, writer: LogWriter) -> None:
    """Write content to a log that nothing points to yet. A part that an earlier attempt wrote is skipped."""

    def step() -> bool:
        item, state = _staged_state(ports.store, scope, log_id)
        if state.length < offset:
            raise _broken_upload("an earlier part of this upload is missing")
        if item and state.length >= offset + length:
            return False
        writes, written = writer(log_id, state.length, state.length - offset)
        state.length += written
        ports.store.commit([*writes, state.put(log_id, revision_of(item), ports.clock.now() + UPLOAD_PATIENCE)])
        return state.length < offset + length

    while retry_on_conflict(step):
        pass


def _staged_state(store: Store, scope: Scope, log_id: str) -> tuple[Item | None, LogState]:
    item = get_one(store, scope.key(Prefix.LOG, log_id))
    state = LogState.decode(item.body) if item else LogState(scope=scope)
    if state.released or state.part_of:
        raise ConflictError("this upload has ended; start another", code="upload_conflict", field="upload")
    return item, state


def attach_log(
    store: Store, scope: Scope, log_id: str, length: int, target: str, at: int, pops: int = 0
) -> list[Write]:
    """Return the writes that append a staged log to the log `target`, at position `at`.

    If `target` is the staged log itself, it becomes the entire content.
    """
    item, state = _staged_state(store, scope, log_id)
    if item is None or state.length != length:
        raise _broken_upload("the parts of this upload do not add up")
    joined = state.model_copy(update={"part_of": target}).put(log_id, item.revision, None)
    if target == log_id:
        return [joined]
    if length == 0:
        return [Delete(item.key, item.revision)]
    return [
        joined,
        put_log_entry(log_entry_key(scope, target, at + length), EntryHeader(length=length, pops=pops, link=log_id)),
    ]


def release_log(scope: Scope, log_id: str, now: int) -> Put:
    """Return the write that releases a log for deletion, which `clear_soon` or else the sweeper carries out."""
    return LogState(scope=scope, released=True).put(log_id, ANY, now + 5 * SECOND)


def abandon_log(ports: Ports, item: Item) -> None:
    """Have a log cleared that has reached its scheduled time: it was released, or its upload was never finished."""
    state = LogState.decode(item.body).model_copy(update={"released": True})
    ports.store.commit([state.put(item.key.sort, item.revision, ports.clock.now() + RETRY_AFTER)])
    announce(ports, item.key)


def clear_soon(ports: Ports, scope: Scope, log_ids: Sequence[str]) -> None:
    """Delete as much of the released logs as a request has time for, and hand the rest to a worker.

    The write that released them stands, whatever happens here.
    """
    steps, keys = count(1), [scope.key(Prefix.LOG, log_id) for log_id in log_ids]
    try:
        while keys and clear_log(ports, keys[0], lambda: next(steps) > _STEPS_IN_A_REQUEST):
            del keys[0]
    except UnavailableError as error:
        logger.warning("Old data is left to a worker: %s", error)
    announce(ports, *keys)


def clear_log(ports: Ports, key: Key, should_stop: Callable[[], bool]) -> bool:
    """Delete a released log's entries and their memories, and return whether all are gone."""

    def step() -> bool:
        item = get_one(ports.store, key)
        if item is None or not (state := LogState.decode(item.body)).released:
            return True
        space = current_spaces(ports.store, {state.scope}).get(state.scope)
        # If the space was erased, the erase deletes them.
        writes, done = _next_deletions(ports, space, key.sort) if space else ([], True)
        ports.store.commit([*writes, Delete(key, item.revision) if done else Check(key, item.revision)])
        announce(ports, *(write.key for write in writes if prefix_of(write.key) == Prefix.LOG))  # Linked logs.
        return done

    while not should_stop():
        if retry_on_conflict(step):
            return True
    return False


def _next_deletions(ports: Ports, space: Space, log_id: str) -> tuple[list[Write], bool]:
    scope = space.scope
    items = ports.store.scan(
        scope.partition(Prefix.LOG_ENTRY), after=f"{log_id}:", before=f"{log_id};", page=_CLEARED_AT_ONCE
    )
    entries = [LogEntry.of(item) for item in islice(items, _CLEARED_AT_ONCE)]
    return remove_log_entries(ports, space, entries), len(entries) < _CLEARED_AT_ONCE


def remove_log_entries(ports: Ports, space: Space, entries: Sequence[LogEntry]) -> list[Write]:
    """Return the writes that delete the entries and release their memories and linked logs: at most five for each."""
    now = ports.clock.now()
    log_ids = {entry.header.memory: entry.log_id for entry in entries if entry.header.memory}
    records = load_message_records(ports.store, space.scope, list(log_ids))
    held = [old for old in records if log_ids[old.ref] in old.log_ids]
    return [
        *(entry.delete() for entry in entries),
        *(release_log(space.scope, entry.header.link, now) for entry in entries if entry.header.link),
        *(write for old in held for write in release(space, old, log_ids[old.ref], now)),
    ]
