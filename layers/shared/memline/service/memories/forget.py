"""Forgetting memories. The store decides what a selector matches."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from memline.domain.errors import UnavailableError
from memline.domain.filters.syntax import parse_filter
from memline.domain.time import DAY
from memline.domain.vectors import cosines, unit
from memline.ports import Ports
from memline.ports.store import Delete, Item
from memline.service.cursors import from_cursor, to_cursor
from memline.service.indexing.embedding import InlineEmbedding, embed_query, lacks_vectors
from memline.service.indexing.reembedding import check_comparable, with_current_embedder
from memline.service.memories.listing import FilteredListing
from memline.service.storage.idempotency import STEP_WRITES, Checkpoint, Idempotency, Step
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import SCOPE_JSON, StoredRecord, listed_ref, load_records, rewrite
from memline.service.storage.spaces import Space, current_spaces
from memline.service.storage.transactions import chunks
from memline.service.storage.vectors import Embedded, load_embedded
from memline.service.threads.redaction import Redactor
from memline.wire.memories import ForgetRequest, Forgotten, SimilarTo

_PER_TRANSACTION = STEP_WRITES // 4
_EXAMINED_PER_STEP = 100
_STEPS_PER_CALL = 20
_IDS_SHOWN = 2000
_EXPIRED_TOMBSTONES_KEPT = 30 * DAY
"""Longer than any queue keeps a message. The tombstone of a forget is kept until its space is erased."""

Judge = Callable[[Sequence[str]], list[tuple[StoredRecord, bool | None]]]
"""Loads records and says which match, with None for "cannot tell". It may stop early, but not before the first."""


def forget_memories(
    ports: Ports, space: Space, request: ForgetRequest, idempotency: Idempotency, *, drain: bool
) -> Forgotten:
    """Forget what the request selects: one page of the space, or with `drain` all of it."""
    if request.dry_run:
        idempotency = Idempotency(ports, at=idempotency.at if idempotency.late else None)
    forgetter = _Forgetter(ports, space, request, idempotency, drain)
    if idempotency.late and space.erased_since(idempotency.at):
        progress = idempotency.record.progress | {"position": None}
    else:
        progress = idempotency.run(forgetter.by_ids if request.ids is not None else forgetter.by_walking)
    return Forgotten(
        forgotten=progress.get("count", 0),
        skipped=progress.get("skipped") or None,
        next=to_cursor("forget", progress.get("position")),
        ids=forgetter.spared[:_IDS_SHOWN] if request.dry_run else None,
    )


def expire_memory(ports: Ports, listing: Item) -> None:
    """Forget the memory whose listing item has reached its scheduled time, which is the memory's `expires_at`."""
    scope, now = SCOPE_JSON.validate_json(listing.body), ports.clock.now()
    space = current_spaces(ports.store, {scope}).get(scope)
    (old,) = load_records(ports.store, scope, [listed_ref(listing.key)])
    if space is None:
        ports.store.commit([Delete(listing.key, listing.revision)])
    elif old.memory and not old.alive(now):
        keep_until = now + _EXPIRED_TOMBSTONES_KEPT
        ports.store.commit(rewrite(space, old, old.tombstone(old.at, now), now, keep_until=keep_until))


class _Forgetter:
    def __init__(
        self, ports: Ports, space: Space, request: ForgetRequest, idempotency: Idempotency, drain: bool
    ) -> None:
        self._ports, self._space, self._request, self._idempotency, self._drain = (
            ports,
            space,
            request,
            idempotency,
            drain,
        )
        self._start = from_cursor("forget", request.cursor)
        self._filter = parse_filter(request.filter)
        self._listing = FilteredListing(ports, space, self._filter, "created_at", _EXAMINED_PER_STEP)
        self._judge: Judge | None = None
        self._redactor = Redactor(ports, space.scope)
        self.spared: list[str] = []

    def by_ids(self, progress: Checkpoint) -> Step | None:
        scope, done = self._space.scope, progress.get("done", 0)
        ids = list(dict.fromkeys(self._request.ids or ()))[done : done + _PER_TRANSACTION]
        if not ids:
            return None
        # An id that is not stored gets a tombstone too: its add may still be in the queue.
        records = load_records(self._ports.store, scope, map(scope.ref, ids))
        self._redact(zip(ids, records, strict=True))
        return self._tombstone(records, progress, 0, done=done + len(ids))

    def by_walking(self, progress: Checkpoint) -> Step | None:
        if progress and (progress["position"] is None or (not self._drain and progress["steps"] >= _STEPS_PER_CALL)):
            return None
        position = progress.get("position", self._start)
        listed = list(islice(self._listing.after(position), _EXAMINED_PER_STEP + 1))
        to_delete: list[StoredRecord] = []
        examined = unknown = 0
        for record, selected in self._verdicts([ref for _, ref in listed[:_EXAMINED_PER_STEP]]):
            examined += 1
            if selected is None:
                unknown += 1
            elif selected:
                to_delete.append(record)
            if len(to_delete) == _PER_TRANSACTION:
                break
        self._redact((record.memory.id, record) for record in to_delete if record.memory)
        position = listed[examined - 1][0] if examined < len(listed) else None
        return self._tombstone(to_delete, progress, unknown, position=position, steps=progress.get("steps", 0) + 1)

    def _redact(self, selected: Iterable[tuple[str, StoredRecord]]) -> None:
        """Redact the messages first, so that after a crash the same filter still finds their memories."""
        if not self._request.everywhere or self._request.dry_run:
            return
        overtaken = self._idempotency.overtaken_by
        memories = {id: record.memory for id, record in selected if not (record.memory and overtaken(record.at))}
        # A fact stands for the turns that it was read from, so those go too.
        turns = {turn for memory in memories.values() if memory for turn in memory.sources or ()} - memories.keys()
        self._redactor.redact_sources([*memories, *turns])
        at = self._idempotency.at if self._idempotency.late else None
        for ids in chunks(turns, _PER_TRANSACTION):
            request = ForgetRequest(ids=ids)
            forget_memories(self._ports, self._space, request, Idempotency(self._ports, at=at), drain=True)

    def _verdicts(self, refs: Sequence[str]) -> list[tuple[StoredRecord, bool | None]]:
        if not refs:
            return []
        if self._request.similar_to:
            self._judge = self._judge or _similarity_judge(self._ports, self._space, self._request.similar_to)
            return self._judge(refs)
        now, records = self._ports.clock.now(), load_records(self._ports.store, self._space.scope, refs)
        return [(record, record.matching(self._filter, now) is not None) for record in records]

    def _tombstone(
        self, records: Sequence[StoredRecord], progress: Checkpoint, skipped: int, **reached: object
    ) -> Step:
        now, at = self._ports.clock.now(), self._idempotency.at
        older = [record for record in records if not self._idempotency.overtaken_by(record.at)]
        alive = [memory.id for record in older if (memory := record.alive(now))]
        skipped += sum(bool(record.alive(now)) for record in records) - len(alive)
        counts = {"count": progress.get("count", 0) + len(alive), "skipped": progress.get("skipped", 0) + skipped}
        if self._request.dry_run:
            self.spared += alive
            older = []
        return [
            write for old in older for write in rewrite(self._space, old, old.tombstone(at, now), now)
        ], counts | reached


def _similarity_judge(ports: Ports, space: Space, example: SimilarTo) -> Judge:
    space = with_current_embedder(ports, space)
    # The store is searched, where a memory without a vector of this epoch is embedded inline.
    if example.vector or space.embedder != ports.embedder.name:
        check_comparable(ports, [space])
    if example.vector:
        space.check_width(len(example.vector), "similar_to.vector")
        vector = unit(example.vector)
    else:
        space.check_embeds(ports.embedder, "similar_to.vector")
        vector, _ = embed_query(ports.embedder, example.text or "")

    def judge(refs: Sequence[str]) -> list[tuple[StoredRecord, bool | None]]:
        items, inline = load_embedded(ports.store, space, refs), InlineEmbedding(ports.embedder)
        failed = ports.store.get(
            space.scope.key(Prefix.FAILURE, item.record.ref) for item in filter(lacks_vectors, items)
        )
        hopeful = [item for item in items if space.scope.key(Prefix.FAILURE, item.record.ref) not in failed]
        waiting = {item.record.ref for item in inline.fill(hopeful)}
        if inline.outage:
            raise inline.outage
        if refs[0] in waiting:
            raise UnavailableError("a long memory cannot be compared until it is embedded", code="backlog")
        known = items[: next((n for n, ref in enumerate(refs) if ref in waiting), len(refs))]
        return [(item.record, is_similar(item)) for item in known]

    def is_similar(item: Embedded) -> bool | None:
        if item.vectors is None:
            return None if item.record.memory else False
        return bool(cosines(unit(item.vectors), vector).max() >= example.min_similarity)

    return judge
