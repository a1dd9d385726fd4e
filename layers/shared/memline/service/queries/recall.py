"""Memories for a prompt that already shows part of a conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memline.domain import limits
from memline.domain.filter_syntax import all_of
from memline.domain.values import cut
from memline.ports import Ports
from memline.service.queries.answers import prompt_for
from memline.service.queries.query import answer_query
from memline.service.spaces import Space
from memline.wire.context import Recall
from memline.wire.queries import Hit, QueryRequest

_QUERY_BYTES = 2000
_IDS_IN_THE_FILTER = 200


@dataclass(frozen=True)
class Recalled:
    hits: Sequence[tuple[Hit, str | None]] = ()
    """Each with the part of it that matched."""
    degraded: Sequence[str] = ()

    def without(self, ids: Iterable[str | None]) -> "Recalled":
        unwanted = set(ids)
        return Recalled([pair for pair in self.hits if pair[0].id not in unwanted], self.degraded)

    def block(self, tokens: int) -> str:
        return prompt_for([hit for hit, _ in self.hits], tokens, [excerpt for _, excerpt in self.hits])


def recall(
    ports: Ports, space: Space, text: str, wanted: Recall, *, leaving_out: Sequence[str | None] = ()
) -> Recalled:
    """In a space whose vectors come from its callers, only keywords can be used."""
    ids = [memory_id for memory_id in leaving_out if memory_id]
    request = QueryRequest.model_construct(
        text=cut(text.strip(), _QUERY_BYTES),
        k=min(wanted.k + max(len(ids) - _IDS_IN_THE_FILTER, 0), limits.K),
        filter=all_of(wanted.filter, {"id": {"$nin": ids[-_IDS_IN_THE_FILTER:]}} if ids else None),
        mode="keyword" if space.supplied else "hybrid",
        other_spaces=wanted.other_spaces,
        budget_tokens=1,
    )
    result, _, excerpts = answer_query(ports, space, request)
    hits = Recalled(list(zip(result.hits, excerpts, strict=True))).without(ids).hits
    return Recalled(hits[: wanted.k], [gap for gap in result.degraded if gap != "query_length"])
