"""The tools that a model is given, whichever protocol carries them."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from memline.integrations.filters import over_metadata
from memline.integrations.recall import Recaller
from memline.wire.queries import QueryResult
from memline.wire.recall import RecallHit, RecallResult

MOST_RESULTS = 20
"""This many memories, with the largest metadata, still fit one answer from Lambda."""

_ENOUGH_FOR_A_LINE = 200
"""With fewer tokens, an empty recall may mean that a match did not fit."""

REMEMBER = "Store one fact for later conversations, and return its id. Write it so that it makes sense on its own."
RECALL = "Look up what long-term memory knows about a question. Returns dated, quoted data, oldest first, or nothing."
FORGET = "Delete one memory for good, by its id. Returns whether there was one."

Fact = Annotated[str, Field(description="The fact, in a sentence or two.")]
Labels = Annotated[dict[str, Any] | None, Field(description='Labels to filter by later, such as {"topic": "food"}.')]
Question = Annotated[str, Field(description="What to look for, in plain words.")]
HowMany = Annotated[int | None, Field(ge=1, le=MOST_RESULTS, description="How many memories to return at most.")]
LabelFilter = Annotated[
    dict[str, Any] | None, Field(description='A MongoDB-style filter over metadata, such as {"topic": "food"}.')
]
IdArgument = Annotated[str, Field(description="The id that another tool gave.")]


async def remember(scope: Recaller, text: str, metadata: dict[str, Any] | None) -> str:
    return (await scope.client.add(scope.space, {"content": text, "metadata": metadata})).ids[0]


async def recall(scope: Recaller, query: str, k: int | None, filter: dict[str, Any] | None) -> RecallResult:
    return await replace(scope, k=k or scope.k, filter=over_metadata(filter))(query)


def for_model(result: QueryResult | RecallResult, budget_tokens: int | None = None) -> str:
    """Return the result's `prompt`, or why there is none, and what the search had to do without."""
    text = result.prompt or "No memory matches."
    if not result.prompt and (result.hits or (budget_tokens and budget_tokens < _ENOUGH_FOR_A_LINE)):
        text = "No memory matches, or the token budget is too small to quote any."
    if result.degraded:
        text += f"\nThe search had to do without: {', '.join(result.degraded)}."
    return text


def best_first(result: RecallResult) -> list[RecallHit]:
    """Return the hits for a program: the matches by their scores, then those that were brought along."""
    return sorted(result.hits, key=lambda hit: (hit.why != "match", -hit.score))


async def forget(scope: Recaller, memory_id: str, *, everywhere: bool = False) -> bool:
    return bool((await scope.client.forget(scope.space, [memory_id], everywhere=everywhere)).forgotten)
