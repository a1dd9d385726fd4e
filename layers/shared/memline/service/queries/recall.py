"""Memories for a prompt that already shows part of a conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from memline.domain import limits
from memline.domain.errors import InvalidInputError
from memline.domain.filters.syntax import all_of, parse_filter
from memline.domain.values import cut
from memline.ports import Ports
from memline.service.queries.answers import prompt_for
from memline.service.queries.query import answer_query
from memline.service.storage.spaces import Space
from memline.wire.context import Recall
from memline.wire.queries import Hit, QueryRequest

_QUERY_BYTES = 2000
_IDS_IN_THE_FILTER = 200


@dataclass(frozen=True)
class Recalled:
    """The memories that were found for a context."""

    hits: Sequence[tuple[Hit, str | None]] = ()
    """Each hit, with the part of it that matched."""
    degraded: Sequence[str] = ()

    def without(self, ids: Iterable[str | None]) -> "Recalled":
        unwanted = set(ids)
        return Recalled([pair for pair in self.hits if pair[0].id not in unwanted], self.degraded)

    def block(self, tokens: int) -> str:
        return prompt_for([hit for hit, _ in self.hits], tokens, [excerpt for _, excerpt in self.hits])


def recall(
    ports: Ports, space: Space, text: str, wanted: Recall, *, leaving_out: Sequence[str | None] = ()
) -> Recalled:
    """Return the best memories for a text, except those in `leaving_out`.

    A space whose vectors come from its callers is searched by keyword only.
    """
    ids = [memory_id for memory_id in leaving_out if memory_id]
    filter, filtered_out = _without(wanted.filter, ids[-_IDS_IN_THE_FILTER:])
    request = QueryRequest.model_construct(
        text=cut(text.strip(), _QUERY_BYTES),
        k=min(wanted.k + len(ids) - filtered_out, limits.K),
        filter=filter,
        mode="keyword" if space.supplied else "hybrid",
        other_spaces=wanted.other_spaces,
        budget_tokens=1,
    )
    result, _, excerpts = answer_query(ports, space, request)
    hits = Recalled(list(zip(result.hits, excerpts, strict=True))).without(ids).hits
    return Recalled(hits[: wanted.k], [gap for gap in result.degraded if gap != "query_length"])


def _without(filter: dict[str, Any] | None, ids: list[str]) -> tuple[dict[str, Any] | None, int]:
    """Return a filter that also leaves out the ids, and how many it does: none, if the caller's is at a limit."""
    narrower = all_of(filter, {"id": {"$nin": ids}} if ids else None)
    try:
        parse_filter(narrower)
    except InvalidInputError:
        return filter, 0
    return narrower, len(ids)
