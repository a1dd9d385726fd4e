"""Appending, replacing and popping messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.errors import ConflictError, check_expected
from memline.domain.message_formats import Reading, read_message
from memline.domain.time import MINUTE, from_micros, to_micros
from memline.domain.values import cut
from memline.ports import Ports
from memline.ports.store import ContentionError, Delete, Write, get_one, revision_of
from memline.service.layout import Kind, message_id
from memline.service.ledger import STEP_WRITES, Ledger, Step
from memline.service.memories.add import bound_to_text, successor
from memline.service.memories.records import load_records, rewrite
from memline.service.spaces import Space, open_space
from memline.service.threads.heads import Head
from memline.service.threads.quoting import without_quotes
from memline.service.threads.references import StoredMessage, resolve
from memline.service.threads.strands import Label, Piece, join, new_strand, piece_key, put_piece, remove_pieces, stage
from memline.service.threads.threads import EDIT_WRITES, Edit, find_head, finish, summary_key
from memline.service.transactions import uncontended
from memline.wire.memories import NewMemory
from memline.wire.references import Reference
from memline.wire.threads import Appended, MessagesRequest, Popped, PopRequest
from memline.wire.uploads import Upload

_ROOM = STEP_WRITES - EDIT_WRITES
_WRITES_PER_MEMORY = 5
_POPPED_KEPT = 15 * MINUTE


@dataclass(frozen=True)
class Draft:
    message: dict[str, Any]
    format: str
    occurred_at: int
    remember: bool
    references: Sequence[Reference] = ()
    """What stands for the text that it quotes, which is not stored."""

    @cached_property
    def reading(self) -> Reading | None:
        """What its memory is made from, if it gets one."""
        reading = read_message(self.format, without_quotes(self.message, self.references)) if self.remember else None
        return reading if reading and reading.text.strip() else None

    @property
    def payload(self) -> bytes:
        return StoredMessage(self.message, self.format, self.occurred_at, self.references).payload()

    @property
    def writes(self) -> int:
        return 1 + _WRITES_PER_MEMORY * bool(self.reading)

    def memory(self, thread: str) -> NewMemory:
        assert self.reading
        role, author = (name and cut(name, limits.ID_BYTES) for name in (self.reading.role, self.reading.author))
        content = cut(self.reading.text.strip(), limits.CONTENT_BYTES)
        return NewMemory(
            content=content, thread_id=thread, role=role, author=author, occurred_at=from_micros(self.occurred_at)
        )


def write_messages(
    ports: Ports, space: Space, name: str, request: MessagesRequest, ledger: Ledger, *, replace: bool
) -> Appended:
    at = to_micros(request.occurred_at) if request.occurred_at else ledger.at

    def adjust(edit: Edit) -> None:
        check_expected("expected_seq", request.expected_seq, edit.head.last_seq)
        if request.expires_at:
            edit.head.expires_at = to_micros(request.expires_at)

    drafts = [Draft(message, request.format, at, request.remember) for message in request.messages]
    return ThreadWrite(ports, space, name, drafts, ledger).run(request.upload, adjust, replace=replace)


class ThreadWrite:
    """Adds messages in one transaction if they fit one, and otherwise stages them and commits a pointer."""

    def __init__(self, ports: Ports, space: Space, name: str, drafts: Sequence[Draft], ledger: Ledger) -> None:
        self._ports, self._space, self._name, self._drafts, self._ledger = ports, space, name, drafts, ledger
        self._staged: str | None = None

    def run(self, upload: Upload | None, adjust: Callable[[Edit], None], *, replace: bool) -> Appended:
        """`adjust` checks conditions on the thread as it is, and makes the request's other changes to it."""
        progress = self._ledger.once(lambda: self.step(upload, adjust, replace))
        finish(self._ports, self._space.scope, progress)
        return Appended(first_seq=progress["first"], last_seq=progress["last"], staged=progress.get("staged"))

    def step(self, upload: Upload | None, adjust: Callable[[Edit], None], replace: bool) -> Step:
        ports, count = self._ports, len(self._drafts)
        nothing = not (count or replace or upload)
        if not nothing:
            self._space = open_space(ports.store, self._space, self._prepare)
        edit = Edit(ports, self._space.scope, self._name)
        adjust(edit)
        if self._staged is None and (upload or sum(draft.writes for draft in self._drafts) > _ROOM):
            offset = upload.offset if upload else 0
            strand = digest(self._name, upload.id if upload else self._ledger.derived_id(), edit.generation)[:16]
            stage(ports, self._space.scope, strand, offset, count, self._write)
            if upload and not upload.last:
                return [], {"first": offset + 1, "last": offset + count, "staged": True, "released": []}
            self._staged = strand
            return self.step(upload, adjust, replace)  # Staging took time, so look at the thread again.
        if replace:
            edit.switch_to(self._staged or new_strand())
        head = edit.head
        if self._staged:
            count += upload.offset if upload else 0
            writes = join(ports.store, self._space.scope, self._staged, count, head.strand, head.last_seq, head.pops)
        else:
            writes, _ = self._write(head.strand, head.last_seq, 0, head.pops)
        head.last_seq += count
        progress = {"first": head.last_seq - count + 1, "last": head.last_seq, "released": edit.released()}
        return [] if nothing and not edit.existed else [*writes, *edit.writes()], progress

    def _prepare(self, space: Space) -> Space:
        if not any(draft.reading for draft in self._drafts):
            return space.created(self._ledger.at)
        return bound_to_text(self._ports, space, self._ledger.at, "remember")

    def _write(self, strand: str, position: int, done: int, pops: int = 0) -> tuple[list[Write], int]:
        scope, room = self._space.scope, _ROOM
        chosen: dict[int, Draft] = {}
        for draft in self._drafts[done:]:
            if (room := room - draft.writes) < 0:
                break
            chosen[position + len(chosen) + 1] = draft
        ids = {end: message_id(self._name, strand, end) for end, draft in chosen.items() if draft.reading}
        records = dict(zip(ids, load_records(self._ports.store, scope, map(scope.ref, ids.values())), strict=True))
        writes: list[Write] = []
        for end, draft in chosen.items():
            label = Label(length=1, pops=pops)
            if old := records.get(end):
                now, label.memory = self._ports.clock.now(), old.ref
                new = successor(old, draft.memory(self._name), ids[end], self._ledger.at, self._ports.clock)
                new.held = True
                writes += rewrite(self._space, old, new, now)
            writes.append(put_piece(piece_key(scope, strand, end), label, draft.payload))
        return writes, len(chosen)


def plan_append(
    ports: Ports, space: Space, name: str, drafts: Sequence[Draft], *, expected_seq: int | None = None
) -> tuple[list[Write], Head]:
    """Return the writes of an append that is part of a larger commit, and the thread as it will then be."""
    heads: list[Head] = []

    def adjust(edit: Edit) -> None:
        if expected_seq not in (None, edit.head.last_seq):
            raise ContentionError
        heads.append(edit.head)

    writes, _ = ThreadWrite(ports, space, name, drafts, Ledger(ports)).step(None, adjust, replace=False)
    return list(writes), heads[-1]


def pop_message(ports: Ports, space: Space, name: str, request: PopRequest, ledger: Ledger) -> Popped:
    """Remove the last message with its memory, and return it."""
    scope, copy = space.scope, f"popped-{ledger.derived_id()}"
    payloads: dict[str, bytes] = {}

    def step() -> Step:
        edit = Edit(ports, scope, name)
        head, seq = edit.head, edit.head.last_seq
        check_expected("expected_seq", request.expected_seq, seq)
        if seq == 0:
            return [], {"seq": None}
        head.last_seq, head.pops = seq - 1, head.pops + 1
        piece, writes = _take_last(ports, space, head.strand, seq)
        payloads[piece.item.revision] = piece.payload
        if head.summarised >= seq:
            head.summarised, summary = 0, summary_key(scope, head)
            writes.append(Delete(summary, revision_of(get_one(ports.store, summary)), shred=True))
        if ledger.keeps:  # A retry must return the message, and the ledger holds no text.
            writes.append(
                put_piece(
                    piece_key(scope, head.strand, copy), Label(length=0), piece.payload, due=edit.now + _POPPED_KEPT
                )
            )
        return [*writes, *edit.writes()], {"seq": seq, "strand": head.strand, "revision": piece.item.revision}

    progress = ledger.once(step)
    if progress["seq"] is None:
        return Popped(seq=None, message=None)
    if (payload := payloads.get(progress["revision"])) is None:
        kept = get_one(ports.store, piece_key(scope, progress["strand"], copy))
        if kept is None:
            raise ConflictError("this pop was carried out, and its message is no longer kept", code="already_popped")
        payload = Piece.of(kept).payload
    return Popped(seq=progress["seq"], message=_with_quotes(ports, space, name, StoredMessage.of(payload)))


def _with_quotes(ports: Ports, space: Space, name: str, popped: StoredMessage) -> dict[str, Any]:
    def attempt() -> dict[str, Any]:
        head = find_head(ports.store, space.scope, name, ports.clock.now()) or Head()
        return resolve(ports, space.scope, head, {0: popped})[0].message

    return uncontended(attempt) if popped.references else popped.message


def _take_last(ports: Ports, space: Space, strand: str, end: int) -> tuple[Piece, list[Write]]:
    scope = space.scope
    if (item := get_one(ports.store, piece_key(scope, strand, end))) is None:
        raise ContentionError
    piece = Piece.of(item)
    if (link := piece.label.link) is None:
        return piece, remove_pieces(ports, space, [piece])
    inner, writes = _take_last(ports, space, link, piece.label.length)
    shorter = piece.label.model_copy(update={"length": piece.label.length - 1})
    rest = (
        put_piece(piece_key(scope, strand, end - 1), shorter)
        if shorter.length
        else Delete(scope.key(Kind.STRAND, link))
    )
    return inner, [*writes, piece.delete(), rest]
