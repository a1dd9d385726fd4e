"""A strand is a run of pieces, each stored under the position where it ends: a thread's messages, or a file's bytes.

A write that is larger than one transaction goes to a strand of its own, which nothing points to yet. One small commit
then makes it the whole, or links it to the end. So no item grows with history, and every write is all or nothing.
"""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

from pydantic import BaseModel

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
from memline.service.storage.heads import StrandNote
from memline.service.storage.jobs import announce
from memline.service.storage.keys import Kind, Scope, kind_of
from memline.service.storage.memories import load_message_records, release
from memline.service.storage.spaces import Space, current_spaces
from memline.service.storage.transactions import uncontended

UPLOAD_PATIENCE = 60 * MINUTE
"""How long after its latest part an upload is given up."""

_CLEARED_AT_ONCE = (MAX_WRITES - 1) // 5
_STEPS_IN_A_REQUEST = 10

logger = logging.getLogger(__name__)


class Label(BaseModel):
    length: int
    pops: int = 0
    """Of its thread when it was written, by which a reader notices that it is newer than the head."""
    memory: str | None = None
    position: int | None = None
    """The number in its memory's id, where that may differ from its own."""
    forgotten: bool = False
    """Whether it has no memory because it may once have had one, so that a replace must not make it one."""
    was: int = 0
    """If a replace has kept the message, its number in the thread before."""
    reach: int = 0
    """The highest `was` in its strand so far."""
    link: str | None = None
    """The strand that stands in this piece's place."""


@dataclass(frozen=True)
class Piece:
    strand: str
    end: int
    label: Label
    payload: bytes
    item: Item

    @classmethod
    def of(cls, item: Item) -> "Piece":
        strand, _, end = item.key.sort.partition(":")
        label, _, payload = item.body.partition(b"\n")
        return cls(strand, int(end) if end.isdigit() else 0, Label.model_validate_json(label), payload, item)

    def delete(self) -> Delete:
        return Delete(self.item.key, self.item.revision, shred=True)


Writer = Callable[[str, int, int], tuple[list[Write], int]]
"""Given a strand, the position to start at, and how much of the content is done: some writes, and their length."""


def new_strand() -> str:
    return secrets.token_hex(8)


def piece_key(scope: Scope, strand: str, end: int | str) -> Key:
    return scope.key(Kind.PIECE, f"{strand}:{end:016}" if isinstance(end, int) else f"{strand}:{end}")


def put_piece(key: Key, label: Label, payload: bytes = b"", *, due: int | None = None) -> Put:
    return Put(key, label.model_dump_json(exclude_defaults=True).encode() + b"\n" + payload, ABSENT, due=due)


def _stored(store: Store, scope: Scope, strand: str, after: int, page: int) -> Iterator[Piece]:
    start = piece_key(scope, strand, after)
    # Just past the key: DynamoDB's ranges include their bounds, so that piece would take a place on the page.
    return map(Piece.of, store.scan(start.partition, after=f"{start.sort}.", before=f"{strand}::", page=page))


def read_pieces(
    store: Store, scope: Scope, strand: str, start: int, end: int, *, pops: int = 0, page: int = 100
) -> Iterator[tuple[int, Piece]]:
    """Yield the pieces that cover a range, each with the position where it ends. Raise if they have changed."""
    stored = _stored(store, scope, strand, start, page)
    while start < end:
        piece = next(stored, None)
        if piece is None or piece.label.pops > pops or (begin := piece.end - piece.label.length) > start:
            raise ContentionError
        if piece.label.link:
            linked = read_pieces(store, scope, piece.label.link, start - begin, min(end, piece.end) - begin, page=page)
            yield from ((begin + position, inner) for position, inner in linked)
        else:
            yield piece.end, piece
        start = piece.end


def _broken_upload(reason: str) -> ConflictError:
    return ConflictError(f"{reason}; send it again from its first part", code="upload_conflict", field="upload")


def stage(ports: Ports, scope: Scope, strand: str, offset: int, length: int, writer: Writer) -> None:
    """Write content of some length to a strand that nothing points to. What is there already is skipped."""

    def step() -> bool:
        item, note = _staged_note(ports.store, scope, strand)
        if note.length < offset:
            raise _broken_upload("an earlier part of this upload is missing")
        if item and note.length >= offset + length:
            return False
        writes, written = writer(strand, note.length, note.length - offset)
        note.length += written
        ports.store.commit([*writes, note.put(strand, revision_of(item), ports.clock.now() + UPLOAD_PATIENCE)])
        return note.length < offset + length

    while uncontended(step):
        pass


def _staged_note(store: Store, scope: Scope, strand: str) -> tuple[Item | None, StrandNote]:
    item = get_one(store, scope.key(Kind.STRAND, strand))
    note = StrandNote.model_validate_json(item.body) if item else StrandNote(scope=scope)
    if note.doomed or note.part_of:
        raise ConflictError("this upload has ended; start another", code="upload_conflict", field="upload")
    return item, note


def join(store: Store, scope: Scope, strand: str, length: int, whole: str, at: int, pops: int = 0) -> list[Write]:
    """Return the writes that make a staged strand follow position `at` of another, or be the whole itself."""
    item, note = _staged_note(store, scope, strand)
    if item is None or note.length != length:
        raise _broken_upload("the parts of this upload do not add up")
    joined = note.model_copy(update={"part_of": whole}).put(strand, item.revision, None)
    if whole == strand:
        return [joined]
    if length == 0:
        return [Delete(item.key, item.revision)]
    return [joined, put_piece(piece_key(scope, whole, at + length), Label(length=length, pops=pops, link=strand))]


def let_go(scope: Scope, strand: str, now: int) -> Put:
    """Return the write that has a strand cleared: by `clear_soon`, or else by the sweeper."""
    return StrandNote(scope=scope, doomed=True).put(strand, ANY, now + 5 * SECOND)


def doomed(note: Item) -> bytes:
    return StrandNote.model_validate_json(note.body).model_copy(update={"doomed": True}).model_dump_json().encode()


def clear_soon(ports: Ports, scope: Scope, strands: Sequence[str]) -> None:
    """Clear as much as a request has time for, and hand the rest to a worker.

    The write that let the strands go stands, whatever happens here.
    """
    steps, keys = count(1), [scope.key(Kind.STRAND, strand) for strand in strands]
    try:
        while keys and clear_strand(ports, keys[0], lambda: next(steps) > _STEPS_IN_A_REQUEST):
            del keys[0]
    except UnavailableError as error:
        logger.warning("Old data is left to a worker: %s", error)
    announce(ports, *keys)


def clear_strand(ports: Ports, key: Key, should_stop: Callable[[], bool]) -> bool:
    """Remove a doomed strand's pieces and their memories, and return whether that is done."""

    def step() -> bool:
        item = get_one(ports.store, key)
        if item is None or not (note := StrandNote.model_validate_json(item.body)).doomed:
            return True
        space = current_spaces(ports.store, {note.scope}).get(note.scope)
        writes, done = _clearing(ports, space, key.sort) if space else ([], True)  # Or the erase removes the pieces.
        ports.store.commit([*writes, Delete(key, item.revision) if done else Check(key, item.revision)])
        announce(ports, *(write.key for write in writes if kind_of(write.key) == Kind.STRAND))  # Linked strands.
        return done

    while not should_stop():
        if uncontended(step):
            return True
    return False


def _clearing(ports: Ports, space: Space, strand: str) -> tuple[list[Write], bool]:
    scope = space.scope
    items = ports.store.scan(
        scope.partition(Kind.PIECE), after=f"{strand}:", before=f"{strand};", page=_CLEARED_AT_ONCE
    )
    pieces = [Piece.of(item) for item in islice(items, _CLEARED_AT_ONCE)]
    return remove_pieces(ports, space, pieces), len(pieces) < _CLEARED_AT_ONCE


def remove_pieces(ports: Ports, space: Space, pieces: Sequence[Piece]) -> list[Write]:
    """Return at most five writes a piece, which remove it and what depends on it."""
    now = ports.clock.now()
    strands = {piece.label.memory: piece.strand for piece in pieces if piece.label.memory}
    records = load_message_records(ports.store, space.scope, list(strands))
    held = [old for old in records if strands[old.ref] in old.strands]
    return [
        *(piece.delete() for piece in pieces),
        *(let_go(space.scope, piece.label.link, now) for piece in pieces if piece.label.link),
        *(write for old in held for write in release(space, old, strands[old.ref], now)),
    ]
