"""A space's memories, threads and documents as the records of an export."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from memline.domain import limits
from memline.domain.errors import ConflictError
from memline.domain.time import from_micros
from memline.domain.vectors import as_numbers
from memline.ports import Ports
from memline.ports.store import ContentionError
from memline.service.contexts.summaries import load_summary
from memline.service.cursors import AnswerBudget, bad_cursor, from_cursor, to_cursor
from memline.service.documents.documents import find_document
from memline.service.storage.heads import Head
from memline.service.storage.logs import Piece, read_pieces
from memline.service.storage.memories import Embedded, load_embedded, walk
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import chunks, uncontended
from memline.service.threads.references import StoredMessage, resolve
from memline.service.threads.thread_reads import Stretch
from memline.service.threads.threads import describe_thread, find_head, get_state, no_thread
from memline.wire.context import SummaryRequest
from memline.wire.records import ChunkRecord, DocumentRecord, MemoryRecord, MessageRecord, StoredMemory, ThreadRecord
from memline.wire.transfer import RecordPage

_LOADED_AT_ONCE = 100
_PAGE_BYTES = 2 * limits.MIB
_EMBEDDING_BYTES = 192 * limits.KIB
"""A longer text is embedded again, so that its record fits a request."""


def _fields(item: Embedded, vectors: bool) -> dict[str, Any]:
    """A caller's own vector is data, and always goes. Those that the service has made are optional."""
    assert item.record.memory
    fields = {**vars(item.record.memory), "arrived_at": from_micros(item.record.arrival)}
    if item.vectors is not None and item.record.supplied:
        fields["vector"] = as_numbers(item.vectors)
    elif item.vectors is not None and vectors and item.vectors.nbytes <= _EMBEDDING_BYTES:
        fields["embedding_base64"] = item.vectors.astype("<f4").tobytes()
    return fields


def export_memories(ports: Ports, space: Space, cursor: str | None, vectors: bool) -> RecordPage:
    """Return the memories that stand alone, oldest first. Those of messages and chunks come with these."""
    position, now = from_cursor("export", cursor), ports.clock.now()
    listed = list(islice(walk(ports.store, space.scope, "created_at", position, limits.PAGE), limits.PAGE))
    budget = AnswerBudget(_PAGE_BYTES)
    records: list[dict[str, Any]] = []
    for batch in chunks(listed, _LOADED_AT_ONCE):
        items = load_embedded(ports.store, space.scope, [ref for _, ref in batch])
        for (place, _), item in zip(batch, items, strict=True):
            if item.record.alive(now) and not item.record.held:
                if not budget.admits(line := MemoryRecord.model_construct(**_fields(item, vectors)).line()):
                    return RecordPage(records=records, next=to_cursor("export", position))
                records.append(line)
            position = place
    return RecordPage(records=records, next=to_cursor("export", position if len(listed) == limits.PAGE else None))


def _with_memories(
    ports: Ports, space: Space, pieces: Iterable[tuple[int, Piece]], vectors: bool
) -> Iterator[tuple[int, Piece, StoredMemory | None]]:
    for batch in chunks(pieces, _LOADED_AT_ONCE):
        refs, now = [piece.label.memory for _, piece in batch if piece.label.memory], ports.clock.now()
        items = {item.record.ref: item for item in load_embedded(ports.store, space.scope, refs, of_messages=True)}
        for seq, piece in batch:
            item = items.get(piece.label.memory or "")
            held = item and piece.strand in item.record.strands and item.record.alive(now)
            yield seq, piece, StoredMemory.model_construct(**_fields(item, vectors)) if item and held else None


def _filled(records: list[dict[str, Any]], lines: Iterable[dict[str, Any]]) -> int:
    """Add as many lines as fit, and return their number."""
    budget, before = AnswerBudget(_PAGE_BYTES), len(records)
    for line in records:
        budget.admits(line)
    for line in lines:
        if not budget.admits(line):
            break
        records.append(line)
    return len(records) - before


def export_thread(ports: Ports, space: Space, name: str, cursor: str | None, vectors: bool) -> RecordPage:
    """Return the thread's record and then its messages, all from one state of it."""

    def attempt() -> RecordPage:
        head, records = find_head(ports.store, space.scope, name, ports.clock.now()), []
        if head is None:
            raise no_thread()
        if cursor is None:
            stretch, state = Stretch.of(head, "export", 0, head.last_seq), get_state(ports, space, name)
            if state.version not in (0, head.state_version):
                raise ContentionError
            about = ThreadRecord(**vars(describe_thread(head)), state_version=state.version, state=state.state)
            if summary := load_summary(ports.store, space.scope, head):
                about.summary = SummaryRequest(**summary.model_dump(exclude={"first_seq"}))
            records.append(about.line())
        else:
            stretch = Stretch.resumed("export", cursor, head)
        pieces = stretch.pieces(ports, space.scope, limits.PAGE)
        after = stretch.after + _filled(records, _messages(ports, space, head, pieces, vectors))
        return RecordPage(records=records, next=stretch.cursor("export", after) if after < stretch.end else None)

    return uncontended(attempt)


def _messages(
    ports: Ports, space: Space, head: Head, pieces: Iterable[tuple[int, Piece]], vectors: bool
) -> Iterator[dict[str, Any]]:
    for batch in chunks(pieces, _LOADED_AT_ONCE):
        messages = resolve(ports, space.scope, head, {seq: StoredMessage.of(piece.payload) for seq, piece in batch})
        for seq, _, memory in _with_memories(ports, space, batch, vectors):
            yield MessageRecord.model_construct(seq=seq, memory=memory, **messages[seq].portable()).line()


def export_document(ports: Ports, space: Space, name: str, cursor: str | None, vectors: bool) -> RecordPage:
    """Return the document's record, alone on the first page, and then its chunks. Its file is read as usual."""

    def attempt() -> RecordPage:
        head = find_document(ports, space, name)
        strand, _, after = (from_cursor("chunks", cursor) or f"{head.strand} 0").partition(" ")
        if not (after.isascii() and after.isdigit()):
            raise bad_cursor()
        if (edition := head.current) is None or strand != head.strand:
            raise ConflictError("the document has changed since the first page; read it again", code="document_changed")
        done, records = int(after), []
        if cursor is None:
            facts = head.info().model_dump(include=set(DocumentRecord.model_fields))
            records.append(DocumentRecord(**facts, options=edition.options).line())
        else:
            pieces = read_pieces(ports.store, space.scope, strand, done, min(done + limits.PAGE, edition.chunks))
            found = _with_memories(ports, space, pieces, vectors)
            done += _filled(records, (ChunkRecord.model_construct(seq=n, memory=m).line() for n, _, m in found))
        return RecordPage(
            records=records, next=to_cursor("chunks", f"{strand} {done}" if done < edition.chunks else None)
        )

    return uncontended(attempt)
