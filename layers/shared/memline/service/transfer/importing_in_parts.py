"""Importing threads, files and documents: their parts are staged out of sight, and one commit shows them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.domain.time import to_micros
from memline.ports import Ports
from memline.ports.store import ABSENT, Put, Write, get_one, revision_of
from memline.service.contexts.summaries import summary_entry
from memline.service.documents.document_heads import (
    DocumentHead,
    DocumentVersion,
    StoredDocumentOptions,
    load_head,
    switch,
)
from memline.service.files.files import File, stage_bytes
from memline.service.storage.idempotency import STEP_WRITES, Idempotency, Step
from memline.service.storage.keys import Prefix, Scope
from memline.service.storage.logs import EntryHeader, attach_log, log_entry_key, put_log_entry, release_log, stage_log
from memline.service.storage.memories import load_embedded
from memline.service.storage.spaces import Space
from memline.service.threads.references import StoredMessage, to_store
from memline.service.threads.threads import ThreadEdit, clear_released
from memline.service.transfer.importing import WRITES_PER_MEMORY, admit, restored, restoring
from memline.wire.context import Summary
from memline.wire.records import BytesRecord, Holder, MessageRecord, Part
from memline.wire.transfer import ImportDocument, ImportFile, ImportThread, ImportWhole, Outcome, Outcomes

_HOLDERS_PER_COMMIT = STEP_WRITES // (WRITES_PER_MEMORY + 1)

_Commit = Callable[[], tuple[list[Write], list[str]]]
"""Returns the writes that show a whole, and the strands that they let go."""


class _PartwiseImport:
    """One request's share of the work."""

    def __init__(self, ports: Ports, space: Space, request: ImportWhole, name: str, parts: Sequence[Part]) -> None:
        self._ports, self._request, self._name = ports, request, name
        self._bytes = [part for part in parts if isinstance(part, BytesRecord)]
        self._holders = [part for part in parts if isinstance(part, Holder)]
        if any(a.seq + 1 != b.seq for a, b in pairwise(self._holders)):
            raise InvalidInputError("are not numbered one by one", field="parts")
        self.space, memories = admit(ports, space, [h.memory for h in self._holders if h.memory], request)
        self._memories = dict(zip((h.seq for h in self._holders if h.memory), memories, strict=True))
        if len({memory.id for memory in memories}) < len(memories):
            raise InvalidInputError("hold one memory twice", code="duplicate_id", field="parts")

    def log_id(self, of: str) -> str:
        return digest("import", self._name, self._request.upload_id, of)[:16]

    def run(self, idempotency: Idempotency, look: Callable[[], tuple[Outcome, _Commit]]) -> Outcomes:
        """`look` says what becomes of the whole, and how to show it in the place of what it saw."""

        def step() -> Step:
            outcome, commit = look()
            if not self._request.writes(outcome):
                return [], {"outcomes": [outcome], "released": []}
            self._stage()
            if not self._request.last:
                return [], {"outcomes": [], "released": []}
            writes, released = commit()
            return writes, {"outcomes": [outcome], "released": released}

        return Outcomes(outcomes=clear_released(self._ports, self.space.scope, idempotency.once(step))["outcomes"])

    def outcome(self, *, known: bool, alive: bool, same: bool) -> Outcome:
        """One that looks the same may have lost a memory, so overwriting always writes."""
        return self._request.outcome(known=known, alive=alive, same=same and not self._request.overwrite)

    def joined(self, of: str, length: int) -> list[Write]:
        log_id = self.log_id(of)
        return attach_log(self._ports.store, self.space.scope, log_id, length, log_id, 0) if length else []

    def _stage(self) -> None:
        for part in self._bytes:
            stage_bytes(self._ports, self.space.scope, self.log_id("bytes"), part.offset, part.content_base64)
        if holders := self._holders:
            stage_log(
                self._ports, self.space.scope, self.log_id("holders"), holders[0].seq - 1, len(holders), self._write
            )

    def _write(self, log_id: str, _: int, done: int) -> tuple[list[Write], int]:
        scope, chosen = self.space.scope, self._holders[done : done + _HOLDERS_PER_COMMIT]
        refs = {h.seq: scope.ref(self._memories[h.seq].id) for h in chosen if h.memory}
        loaded = dict(zip(refs, load_embedded(self._ports.store, scope, refs.values()), strict=True))
        writes: list[Write] = []
        for holder in chosen:
            header = EntryHeader(length=1, memory=refs.get(holder.seq), forgotten=holder.memory is None)
            if old := loaded.get(holder.seq):
                if f".{self._name}." not in old.record.ref:
                    raise InvalidInputError(f"the memory of part {holder.seq} has an id from elsewhere", field="parts")
                given, now = self._memories[holder.seq], self._ports.clock.now()
                new = restored(old.record, given, self._request, self._ports.clock)
                new.held, new.moved_to, new.also_held_by = True, log_id, None
                header.position = int(given.id.rpartition("/")[2])
                writes += restoring(self.space, old, new, given, self._request, now)
            writes.append(put_log_entry(log_entry_key(scope, log_id, holder.seq), header, _payload(scope, holder)))
        return writes, len(chosen)


def _payload(scope: Scope, holder: Holder) -> bytes:
    if isinstance(holder, MessageRecord):
        references = to_store(scope, holder.references)
        return StoredMessage(holder.message, holder.format, to_micros(holder.occurred_at), references).payload()
    return b""


def import_thread(ports: Ports, space: Space, request: ImportThread, idempotency: Idempotency) -> Outcomes:
    record = request.record
    whole = _PartwiseImport(ports, space, request, space.scope.thread_ref(record.name), request.parts)
    scope, created_at, updated_at = whole.space.scope, to_micros(record.created_at), to_micros(record.updated_at)

    def look() -> tuple[Outcome, _Commit]:
        head = (edit := ThreadEdit(ports, scope, record.name)).head
        same = (head.created_at, head.updated_at, head.last_seq) == (created_at, updated_at, record.last_seq)
        return whole.outcome(known=edit.known, alive=edit.existed, same=same), partial(commit, edit)

    def commit(edit: ThreadEdit) -> tuple[list[Write], list[str]]:
        edit.switch_to(whole.log_id("holders"))
        head = edit.head
        head.last_seq, head.created_at = record.last_seq, created_at
        head.expires_at = to_micros(record.expires_at) if record.expires_at else None
        head.state_version = max(head.state_version, record.state_version - 1)
        edit.set_state(record.state, present=record.state_version > 0)
        writes = whole.joined("holders", record.last_seq)
        if record.summary and record.summary.last_seq <= record.last_seq:
            head.summarised = record.summary.last_seq
            writes.append(summary_entry(ports.store, scope, head, Summary(first_seq=1, **vars(record.summary))))
        return [*writes, *edit.writes(updated_at)], edit.released()

    return whole.run(idempotency, look)


def import_file(ports: Ports, space: Space, request: ImportFile, idempotency: Idempotency) -> Outcomes:
    record = request.record
    whole = _PartwiseImport(ports, space, request, record.name, request.parts)
    scope, key = whole.space.scope, whole.space.scope.key(Prefix.FILE, record.name)
    new = File(log_id=whole.log_id("bytes"), size=record.size, updated_at=to_micros(record.updated_at))

    def look() -> tuple[Outcome, _Commit]:
        old = File.decode(item.body) if (item := get_one(ports.store, key)) else None
        same = old is not None and (old.size, old.updated_at) == (new.size, new.updated_at)
        return whole.outcome(known=bool(old), alive=bool(old), same=same), partial(commit, old, revision_of(item))

    def commit(old: File | None, revision: str) -> tuple[list[Write], list[str]]:
        released, now = [old.log_id] if old else [], ports.clock.now()
        put = Put(key, new.encode(), revision)
        return [
            *whole.joined("bytes", new.size),
            put,
            *(release_log(scope, log_id, now) for log_id in released),
        ], released

    return whole.run(idempotency, look)


def import_document(ports: Ports, space: Space, request: ImportDocument, idempotency: Idempotency) -> Outcomes:
    """Its chunks come as they were, so the file is not read again and forgotten ones stay forgotten."""
    record = request.record
    whole = _PartwiseImport(ports, space, request, ref := space.scope.document_ref(record.name), request.parts)
    scope, source = whole.space.scope, File(log_id=whole.log_id("bytes"), size=record.size)
    found = record.model_dump(include={"sha256", "format", "chunks", "pages", "pages_without_text"})
    edition = DocumentVersion(source=source, options=StoredDocumentOptions.from_api(record.options.options()), **found)

    def look() -> tuple[Outcome, _Commit]:
        old = load_head(ports.store, scope, ref)
        same = bool(old.current and old.current.repeats(edition.sha256, edition.options))
        return whole.outcome(known=old.revision != ABSENT, alive=bool(old.name), same=same), partial(commit, old)

    def commit(old: DocumentHead) -> tuple[list[Write], list[str]]:
        stamp, updated_at = ports.clock.stamp(), to_micros(record.updated_at)
        new = DocumentHead(
            name=record.name,
            log_id=whole.log_id("holders"),
            current=edition,
            version=max(record.version, old.version + 1),
            at=stamp if request.overwrite else min(updated_at, stamp),
            created_at=to_micros(record.created_at),
            updated_at=updated_at,
        )
        writes = [*whole.joined("bytes", record.size), *whole.joined("holders", record.chunks)]
        return [*writes, *switch(scope, record.name, old, new, ports.clock.now())], old.released_by(new)

    return whole.run(idempotency, look)
