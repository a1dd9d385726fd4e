"""Memory as tools that the model calls."""

from typing import Any

from ag2.events import ToolResult
from ag2.tools import Toolkit, tool

from memline.client.clients import AsyncClient
from memline.integrations import tools
from memline.integrations.recall import BUDGET_TOKENS, K, Recaller


class MemlineToolkit(Toolkit):
    """`remember`, `recall` and, with `allow_forget`, `forget`, on the memories of one space.

    `k` is how many a recall returns unless the model asks for another number. `min_similarity` is the lowest
    cosine. `budget_tokens` and `gate` are those of `recall`.
    """

    def __init__(
        self,
        client: AsyncClient,
        space: str,
        *,
        k: int = K,
        min_similarity: float | None = None,
        budget_tokens: int = BUDGET_TOKENS,
        gate: bool | float = True,
        allow_forget: bool = True,
    ) -> None:
        # Only the closures hold the client: AG2 makes deep copies of tools, and a function is its own copy.
        scope = Recaller(client, space, k, None, min_similarity, budget_tokens, gate)

        @tool(description=tools.REMEMBER)
        async def remember(text: tools.Fact, metadata: tools.Labels = None) -> str:
            return await tools.remember(scope, text, metadata)

        @tool(description=tools.RECALL)
        async def recall(
            query: tools.Question, k: tools.HowMany = None, filter: tools.LabelFilter = None
        ) -> ToolResult:
            result = await tools.recall(scope, query, k, filter)
            details: Any = [
                {"id": hit.id, "metadata": hit.metadata, "score": hit.similarity} for hit in tools.best_first(result)
            ]
            return ToolResult(tools.for_model(result, budget_tokens), details)

        @tool(description=tools.FORGET)
        async def forget(id: tools.IdArgument) -> bool:
            return await tools.forget(scope, id)

        super().__init__(remember, recall, *([forget] if allow_forget else []), name="memline")
