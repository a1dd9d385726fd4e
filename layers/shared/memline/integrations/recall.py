"""The one query that an adapter makes on a model's behalf."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memline.client.clients import AsyncClient
from memline.domain import limits
from memline.domain.filters.syntax import all_of
from memline.domain.values import cut, dump_json
from memline.integrations.binding import checked
from memline.integrations.filters import FilterDict
from memline.wire.problems import validate
from memline.wire.queries import QueryRequest, QueryResult

K = 5
BUDGET_TOKENS = 1000

_QUOTED_CHARACTERS = 2000
_SHOWN_BYTES = limits.METADATA_BYTES // 4
"""How much of a filter may go to leaving out what a prompt already shows."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recaller:
    """Runs an adapter's queries on one space. The options are those of `query`, and a bad one is refused at once."""

    client: AsyncClient
    space: str
    k: int = K
    filter: FilterDict | None = None
    min_similarity: float | None = None
    budget_tokens: int | None = BUDGET_TOKENS

    def __post_init__(self) -> None:
        checked(self.client, self.space)
        validate(QueryRequest, {"text": "any", **self._options(self.filter)})

    async def __call__(self, text: str, *, shown: Sequence[str] = ()) -> QueryResult:
        """Find memories for a text, leaving out those that only repeat one of the latest texts in `shown`."""
        options = self._options(all_of(self.filter, _other_than(shown)))
        return noted(await self.client.query(self.space, as_content(text), **options))

    def _options(self, filter: FilterDict | None) -> dict[str, Any]:
        return {
            "k": self.k,
            "filter": filter,
            "min_similarity": self.min_similarity,
            "budget_tokens": self.budget_tokens,
        }


def as_content(text: str) -> str:
    """Return as much of a message as a memory or a query can hold."""
    return cut(text.strip(), limits.CONTENT_BYTES)


def shortened(text: str) -> str:
    """Shorten a text that reaches a model outside the query's `prompt`, which has a budget of its own."""
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "…"


def noted(result: QueryResult) -> QueryResult:
    """Log what was `degraded`, for which no framework has a place, and return the result."""
    if result.degraded:
        logger.warning("Recall had to do without: %s", ", ".join(result.degraded))
    return result


def _other_than(shown: Sequence[str]) -> FilterDict | None:
    texts, room = [], _SHOWN_BYTES
    for text in dict.fromkeys(reversed(shown)):
        if (size := len(dump_json(text)) + 1) <= room:
            texts.append(text)
            room -= size
    return {"content": {"$nin": texts[: limits.FILTER_VALUES]}} if texts else None
