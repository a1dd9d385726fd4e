"""Forgetting memories. Every selector reads the store, never the index, so nothing that matches is missed."""

from collections.abc import Callable, Sequence
from itertools import islice

from memline.domain.errors import UnavailableError
from memline.domain.filter_syntax import parse_filter
from memline.domain.vectors import cosines, unit
from memline.ports import Ports
from memline.ports.store import Write
from memline.service.cursors import from_cursor, to_cursor
from memline.service.embedding import OnTheSpot, embed_query
from memline.service.ledger import STEP_WRITES, Ledger, Progress, Step
from memline.service.records import Record, load_embedded, load_records, rewrite, walk
from memline.service.spaces import Space
from memline.wire.memories import ForgetRequest, Forgotten, SimilarTo

_PER_TRANSACTION = STEP_WRITES // 4
_EXAMINED_PER_STEP = 100
_STEPS_PER_CALL = 20
_IDS_SHOWN = 2000

Judge = Callable[[Sequence[str]], list[tuple[Record, bool]]]
"""Loads records and says which of them match. It may stop early, but judges at least the first."""


def forget_memories(ports: Ports, space: Space, request: ForgetRequest, ledger: Ledger, *, drain: bool) -> Forgotten:
    """Forget what the request selects: one page of the space, or with `drain` all of it."""
    if request.dry_run:
        ledger = Ledger(ports, at=ledger.at if ledger.late else None)
    forgetter = _Forgetter(ports, space, request, ledger, drain)
    if ledger.late and space.erased_since(ledger.at):
        progress = ledger.line.progress | {"position": None}
    else:
        progress = ledger.run(forgetter.by_ids if request.ids is not None else forgetter.by_walking)
    return Forgotten(
        forgotten=progress.get("count", 0),
        next=to_cursor("forget", progress.get("position")),
        ids=forgetter.spared[:_IDS_SHOWN] if request.dry_run else None,
    )


class _Forgetter:
    def __init__(self, ports: Ports, space: Space, request: ForgetRequest, ledger: Ledger, drain: bool) -> None:
        self._ports, self._space, self._request, self._ledger, self._drain = ports, space, request, ledger, drain
        self._start = from_cursor("forget", request.cursor)
        self._judge: Judge | None = None
        self.spared: list[str] = []

    def by_ids(self, progress: Progress) -> Step | None:
        scope, done = self._space.scope, progress.get("done", 0)
        ids = list(dict.fromkeys(self._request.ids or ()))[done : done + _PER_TRANSACTION]
        if not ids:
            return None
        # An id that is not stored gets a tombstone too: its add may still be in the queue.
        writes, count = self._bury(load_records(self._ports.store, scope, map(scope.ref, ids)))
        return writes, {"done": done + len(ids), "count": progress.get("count", 0) + count}

    def by_walking(self, progress: Progress) -> Step | None:
        if progress and (progress["position"] is None or (not self._drain and progress["steps"] >= _STEPS_PER_CALL)):
            return None
        position = progress.get("position", self._start)
        listing = walk(self._ports.store, self._space.scope, "created_at", position, _EXAMINED_PER_STEP + 1)
        listed = list(islice(listing, _EXAMINED_PER_STEP + 1))
        doomed: list[Record] = []
        examined = 0
        for record, selected in self._verdicts([ref for _, ref in listed[:_EXAMINED_PER_STEP]]):
            examined += 1
            doomed += [record] if selected else []
            if len(doomed) == _PER_TRANSACTION:
                break
        writes, count = self._bury(doomed)
        return writes, {
            "position": listed[examined - 1][0] if examined < len(listed) else None,
            "steps": progress.get("steps", 0) + 1,
            "count": progress.get("count", 0) + count,
        }

    def _verdicts(self, refs: Sequence[str]) -> list[tuple[Record, bool]]:
        if not refs:
            return []
        if self._request.similar_to:
            self._judge = self._judge or _similarity_judge(self._ports, self._space, self._request.similar_to)
            return self._judge(refs)
        selection, now = parse_filter(self._request.filter), self._ports.clock.now()
        records = load_records(self._ports.store, self._space.scope, refs)
        return [(record, record.matching(selection, now) is not None) for record in records]

    def _bury(self, records: Sequence[Record]) -> tuple[list[Write], int]:
        now = self._ports.clock.now()
        records = [record for record in records if not self._ledger.overtaken_by(record.at)]
        alive = [memory.id for record in records if (memory := record.alive(now))]
        if self._request.dry_run:
            self.spared += alive
            return [], len(alive)
        at = self._ledger.at
        return [write for old in records for write in rewrite(self._space, old, old.tombstone(at, now), now)], len(
            alive
        )


def _similarity_judge(ports: Ports, space: Space, example: SimilarTo) -> Judge:
    if example.vector:
        space.check_width(len(example.vector), "similar_to.vector")
        vector = unit(example.vector)
    else:
        space.check_embeds(ports.embedder, "similar_to.vector")
        vector = embed_query(ports.embedder, example.text or "")

    def judge(refs: Sequence[str]) -> list[tuple[Record, bool]]:
        items, spot = load_embedded(ports.store, space.scope, refs), OnTheSpot(ports.embedder)
        waiting = {item.record.ref for item in spot.fill(items)}
        if spot.outage:
            raise spot.outage
        if refs[0] in waiting:
            raise UnavailableError("a long memory cannot be compared until it is embedded", code="backlog")
        known = items[: next((n for n, ref in enumerate(refs) if ref in waiting), len(refs))]
        return [
            (
                item.record,
                item.vectors is not None and cosines(unit(item.vectors), vector).max() >= example.min_similarity,
            )
            for item in known
        ]

    return judge
