"""Appending, replacing and popping messages."""

from collections.abc import Callable, Sequence
from typing import Any

from memline.domain.digest import digest
from memline.domain.errors import ConflictError, check_expected
from memline.domain.time import MINUTE, to_micros
from memline.ports import Ports
from memline.ports.store import ContentionError, Delete, Write, get_one, revision_of
from memline.service.storage.heads import Head
from memline.service.storage.idempotency import Ledger, Step
from memline.service.storage.keys import Kind
from memline.service.storage.logs import Label, Piece, join, new_strand, piece_key, put_piece, remove_pieces, stage
from memline.service.storage.new_memories import bound_to_text
from memline.service.storage.spaces import Space, open_space
from memline.service.storage.transactions import uncontended
from memline.service.threads.drafts import Draft as Draft
from memline.service.threads.drafts import DraftWriter
from memline.service.threads.references import StoredMessage, resolve
from memline.service.threads.threads import Edit, find_head, finish, summary_key
from memline.wire.threads import Appended, MessagesRequest, Popped, PopRequest
from memline.wire.uploads import Upload

_POPPED_KEPT = 15 * MINUTE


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
        answer = Appended(first_seq=progress["first"], last_seq=progress["last"], staged=progress.get("staged"))
        answer.unreadable = sum(draft.unreadable for draft in self._drafts)
        return answer

    def step(self, upload: Upload | None, adjust: Callable[[Edit], None], replace: bool) -> Step:
        ports, count = self._ports, len(self._drafts)
        nothing = not (count or replace or upload)
        if not nothing:
            self._space = open_space(ports.store, self._space, self._prepare)
        edit = Edit(ports, self._space.scope, self._name)
        adjust(edit)
        replacing = replace and edit.head.last_seq > 0
        writer = DraftWriter(ports, self._space, self._name, self._drafts, self._ledger.at, replacing=replacing)
        strand = digest(self._name, upload.id if upload else self._ledger.derived_id(), edit.generation)[:16]
        if replace and self._staged != strand:
            self._staged = None  # It may hold memories of a thread that has since been replaced or deleted.
        if self._staged is None and (upload or not writer.fits_one_transaction()):
            offset = upload.offset if upload else 0
            stage(ports, self._space.scope, strand, offset, count, writer.write)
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
            writes, _ = writer.write(head.strand, head.last_seq, 0, head.pops)
        head.last_seq += count
        progress = {"first": head.last_seq - count + 1, "last": head.last_seq, "released": edit.released()}
        return [] if nothing and not edit.existed else [*writes, *edit.writes()], progress

    def _prepare(self, space: Space) -> Space:
        if not any(draft.reading for draft in self._drafts):
            return space.created(self._ledger.at)
        return bound_to_text(self._ports, space, self._ledger.at, "remember")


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
