"""The tools that a model is given, whichever protocol carries them."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from memline.integrations.filters import over_metadata
from memline.integrations.recall import Recaller
from memline.wire.queries import QueryResult

MOST_RESULTS = 20
"""This many memories, with the largest metadata, still fit one answer from Lambda."""

REMEMBER = "Store one fact for later conversations, and return its id. Write it so that it makes sense on its own."
RECALL = "Search long-term memory by meaning and by words. Returns the best matches first, as quoted data with ids."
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


async def recall(scope: Recaller, query: str, k: int | None, filter: dict[str, Any] | None) -> QueryResult:
    return await replace(scope, k=k or scope.k, filter=over_metadata(filter))(query)


def for_model(result: QueryResult) -> str:
    """Return the query's `prompt`, or why there is none, and what the search had to do without."""
    nothing = (
        "Some memories match, but the token budget is too small to quote any." if result.hits else "No memory matches."
    )
    gaps = f"\nThe search had to do without: {', '.join(result.degraded)}." if result.degraded else ""
    return (result.prompt or nothing) + gaps


async def forget(scope: Recaller, memory_id: str, *, everywhere: bool = False) -> bool:
    return bool((await scope.client.forget(scope.space, [memory_id], everywhere=everywhere)).forgotten)
