"""A memory's history: where it came from, what it outdated, and what outdated it."""

from collections.abc import Iterable
from itertools import islice

from memline.domain.errors import NotFoundError
from memline.domain.filters.conditions import Condition
from memline.domain.memory import Memory
from memline.ports import Ports
from memline.service.cursors import AnswerBudget, from_cursor, to_cursor
from memline.service.storage.memories import load_matching, load_records, walk
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import chunks
from memline.wire.history import HistoryRequest, MemoryHistory

_LOADED_AT_ONCE = 100
_EXAMINED_PER_PAGE = 5000


def memory_history(ports: Ports, space: Space, request: HistoryRequest) -> MemoryHistory:
    """Return one step in each direction. Memories that have been forgotten or have expired are left out."""
    scope, now, budget = space.scope, ports.clock.now(), AnswerBudget()
    (record,) = load_records(ports.store, scope, [scope.ref(request.id)])
    if (memory := record.alive(now)) is None:
        raise NotFoundError("there is no memory with this id", field="id")
    budget.admits(memory)
    remaining: list[str] = []

    def alive(refs: Iterable[str]) -> list[Memory]:
        return [found for other in load_records(ports.store, scope, dict.fromkeys(refs)) if (found := other.alive(now))]

    def fitting(memories: list[Memory]) -> list[Memory]:
        kept = list(filter(budget.admits, memories))
        remaining.extend(other.id for other in memories[len(kept) :])
        return kept

    newer, position = _superseding(ports, space, memory, from_cursor("history", request.cursor))
    return MemoryHistory(
        memory=memory,
        superseded_by=fitting(newer),
        supersedes=fitting(alive(map(scope.ref, memory.supersedes or ()))),
        sources=fitting(alive(map(scope.ref, memory.sources or ()))),
        facts=fitting([fact for fact in alive(record.fact_refs or ()) if memory.id in (fact.sources or ())]),
        remaining=remaining or None,
        next=to_cursor("history", position),
    )


def _superseding(ports: Ports, space: Space, memory: Memory, after: str | None) -> tuple[list[Memory], str | None]:
    """Look through one page of the space. Only the newer memory stores the link, so there is no shorter way."""
    if memory.superseded_at is None:
        return [], None
    names_it, now = Condition(("supersedes",), "$contains", memory.id), ports.clock.now()
    listed = dict(islice(walk(ports.store, space.scope, "created_at", after, _EXAMINED_PER_PAGE), _EXAMINED_PER_PAGE))
    found: list[Memory] = []
    for refs in chunks(listed.values(), _LOADED_AT_ONCE):
        found += load_matching(ports.store, space.scope, refs, names_it, now).values()
    found.sort(key=lambda newer: newer.created_at)
    return found, max(listed) if len(listed) == _EXAMINED_PER_PAGE else None
