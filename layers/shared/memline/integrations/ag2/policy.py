"""Recall that needs no tool call."""

from ag2.context import ConversationContext
from ag2.events import BaseEvent, ModelRequest, TextInput

from memline.client.clients import AsyncClient
from memline.integrations.filters import FilterDict, over_metadata
from memline.integrations.recall import BUDGET_TOKENS, K, Recaller

_TURNS_KEPT = 256


class MemlineRecallPolicy:
    """An assembly policy that adds to the prompt what bears on the user's latest message. History never holds it.

    `filter` is MongoDB-style, over metadata. `min_similarity` is the lowest cosine, and the other options are those
    of `recall`.
    """

    name = "memline_recall"

    def __init__(
        self,
        client: AsyncClient,
        space: str,
        *,
        k: int = K,
        filter: FilterDict | None = None,
        min_similarity: float | None = None,
        budget_tokens: int = BUDGET_TOKENS,
        gate: bool | float = True,
    ) -> None:
        self._recall = Recaller(client, space, k, over_metadata(filter), min_similarity, budget_tokens, gate)
        self._blocks: dict[tuple[object, ...], str] = {}

    async def apply(
        self, prompts: list[str], events: list[BaseEvent], context: ConversationContext
    ) -> tuple[list[str], list[BaseEvent]]:
        request = next((event for event in reversed(events) if isinstance(event, ModelRequest)), None)
        if request is None or not (text := _text(request)):
            return prompts, events
        # A policy runs before every call of the model, and a turn with tools makes several.
        turn = context.stream.id, request.created_at, hash(text)
        if (block := self._blocks.get(turn)) is None:
            block = self._blocks[turn] = (await self._recall(text)).prompt
            if len(self._blocks) > _TURNS_KEPT:
                del self._blocks[next(iter(self._blocks))]
        return [*prompts, block] if block else prompts, events


def _text(request: ModelRequest) -> str:
    return "\n".join(part.content for part in request.parts if isinstance(part, TextInput)).strip()
