"""A queued query's result. It is stored without any text, so that no text outlives a forget or an erase."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from memline.domain.memory import Memory
from memline.domain.optional_fields import when_set
from memline.domain.time import to_micros
from memline.ports import Ports
from memline.service.access import Access
from memline.service.indexing.embedding import InlineEmbedding, attach_vectors
from memline.service.queries.answers import prompt_for, trim_to_response_limit
from memline.service.queries.query import answer_query
from memline.service.storage.codec import Stored
from memline.service.storage.memories import load_records
from memline.service.storage.spaces import Space, with_other_spaces
from memline.wire.queries import Hit, QueryRequest, QueryResult


class _Pointer(NamedTuple):
    ref: str
    created_at: int
    """Tells the memory from one that was added under the same id after a forget."""


class _KeptHit(Stored):
    space: str
    memory: _Pointer
    score: float
    similarity: float | None
    signals: dict[str, float] | None
    before: list[_Pointer] | None
    after: list[_Pointer] | None
    excerpt: tuple[int, int, int] | None
    """The version that matched, and where its best passage starts and ends."""

    def pointers(self) -> Iterator[_Pointer]:
        yield from (self.memory, *(self.before or ()), *(self.after or ()))


class _Kept(Stored):
    hits: list[_KeptHit]
    pending: int
    degraded: list[str]
    other_spaces: list[str]
    include_vectors: bool
    budget_tokens: int | None
    hint: str | None = when_set()


def query_to_keep(ports: Ports, space: Space, request: QueryRequest) -> dict[str, Any]:
    """Answer a query, and return the result in its stored form, with refs in place of text."""
    result, hit_spaces, excerpts = answer_query(ports, space, request)
    kept = _Kept(
        hits=[_without_text(*found) for found in zip(result.hits, hit_spaces, excerpts, strict=True)],
        pending=result.pending,
        degraded=result.degraded,
        hint=result.hint,
        other_spaces=request.other_spaces,
        include_vectors=request.include_vectors,
        budget_tokens=request.budget_tokens,
    )
    return kept.model_dump(mode="json")


def _without_text(hit: Hit, home: Space, excerpt: str | None) -> _KeptHit:
    def point(memory: Memory) -> _Pointer:
        return _Pointer(home.scope.ref(memory.id), to_micros(memory.created_at))

    start = hit.content.find(excerpt) if excerpt else -1
    return _KeptHit(
        space=home.name,
        memory=point(hit),
        score=hit.score,
        similarity=hit.similarity,
        signals=hit.signals,
        before=None if hit.before is None else list(map(point, hit.before)),
        after=None if hit.after is None else list(map(point, hit.after)),
        excerpt=(hit.version, start, start + len(excerpt or "")) if start >= 0 else None,
    )


def read_result(ports: Ports, access: Access, space: Space, stored: dict[str, Any]) -> QueryResult:
    """Return the hits as they are now, without those that have gone."""
    kept = _Kept.model_validate(stored)
    access.check_reading(kept.other_spaces)
    spaces = with_other_spaces(ports.store, space, kept.other_spaces)
    live = {pointer: memory for home in spaces for pointer, memory in _still_there(ports, home, kept.hits)}
    standing = [hit for hit in kept.hits if hit.memory in live]
    hits = [_with_text(hit, live, named=bool(kept.other_spaces)) for hit in standing]
    for home in spaces if kept.include_vectors else ():
        own = [hit for hit, source in zip(hits, standing, strict=True) if source.space == home.name]
        attach_vectors(ports, home, own, InlineEmbedding(ports.embedder))
    result = QueryResult(hits=hits, pending=kept.pending, degraded=kept.degraded, hint=kept.hint)
    if kept.budget_tokens:
        result.prompt = prompt_for(hits, kept.budget_tokens, list(map(_excerpt, standing, hits)))
    return trim_to_response_limit(result)


def _still_there(ports: Ports, space: Space, hits: Sequence[_KeptHit]) -> Iterator[tuple[_Pointer, Memory]]:
    refs = {pointer.ref for hit in hits if hit.space == space.name for pointer in hit.pointers()}
    now = ports.clock.now()
    for record in load_records(ports.store, space.scope, refs):
        if memory := record.alive(now):
            yield _Pointer(record.ref, to_micros(memory.created_at)), memory


def _with_text(kept: _KeptHit, live: dict[_Pointer, Memory], *, named: bool) -> Hit:
    before, after = (
        None if side is None else [live[turn] for turn in side if turn in live] for side in (kept.before, kept.after)
    )
    ranking: dict[str, Any] = {"score": kept.score, "similarity": kept.similarity, "signals": kept.signals}
    return Hit(**vars(live[kept.memory]), **ranking, space=kept.space if named else None, before=before, after=after)


def _excerpt(kept: _KeptHit, hit: Hit) -> str | None:
    return hit.content[kept.excerpt[1] : kept.excerpt[2]] if kept.excerpt and kept.excerpt[0] == hit.version else None
