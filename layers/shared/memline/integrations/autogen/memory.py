"""Long-term memory."""

import asyncio
from collections.abc import Awaitable
from typing import Any, Self, TypeVar

from autogen_core import CancellationToken, Component
from autogen_core.memory import Memory, MemoryContent, MemoryQueryResult, UpdateContextResult
from autogen_core.model_context import ChatCompletionContext
from autogen_core.models import UserMessage
from pydantic import TypeAdapter

from memline.client.calls import given
from memline.client.clients import AsyncClient
from memline.domain.errors import InvalidInputError
from memline.domain.filters.syntax import all_of
from memline.integrations.autogen.contents import from_hit, text_of, to_memory
from memline.integrations.autogen.context import MemlineChatCompletionContext, latest_from_user
from memline.integrations.autogen.place import Place, place_of
from memline.integrations.autogen.recalled import as_message
from memline.integrations.filters import FilterDict, over_metadata
from memline.integrations.recall import K, Recaller, as_content, noted
from memline.wire.fields import Share
from memline.wire.problems import validate

T = TypeVar("T")

_SHARE: TypeAdapter[float] = TypeAdapter(Share)


class MemoryConfig(Place):
    k: int = K
    score_threshold: float | None = None
    filter: FilterDict | None = None
    min_importance: float | None = None
    gate: bool | float = True


class MemlineMemory(Memory, Component[MemoryConfig]):
    """The memories of a Memline space.

    A recall gives up to `k` of them, with a cosine of at least `score_threshold` and an importance of at least
    `min_importance`. `filter` is MongoDB-style, over their metadata, and bounds all that this object reads or clears.
    `gate` is that of `recall`, and applies to `update_context`.
    """

    component_config_schema = MemoryConfig
    component_provider_override = "memline.integrations.autogen.MemlineMemory"

    def __init__(
        self,
        client: AsyncClient,
        space: str,
        *,
        k: int = K,
        score_threshold: float | None = None,
        filter: FilterDict | None = None,
        min_importance: float | None = None,
        gate: bool | float = True,
    ) -> None:
        if min_importance is not None:
            validate(_SHARE, min_importance, within=("min_importance",))
        important = None if min_importance is None else {"importance": {"$gte": min_importance}}
        self._recall = Recaller(client, space, k, all_of(over_metadata(filter), important), score_threshold, None, gate)
        self._client, self._space, self._filter, self._min_importance = client, space, filter, min_importance
        self._owns_client = False

    async def add(self, content: MemoryContent, cancellation_token: CancellationToken | None = None) -> None:
        """Store text, Markdown or JSON. With `metadata["id"]`, it replaces the memory of that id."""
        await _cancellable(self._client.add(self._space, to_memory(content)), cancellation_token)

    async def query(
        self,
        query: str | MemoryContent,
        cancellation_token: CancellationToken | None = None,
        *,
        k: int | None = None,
        score_threshold: float | None = None,
        filter: FilterDict | None = None,
        **kwargs: Any,
    ) -> MemoryQueryResult:
        """Return the best matches first, each with its `id` and its cosine as `score` in its metadata."""
        for name in kwargs:
            raise InvalidInputError(
                "unknown option; use k, score_threshold or filter", code="unknown_field", field=name
            )
        defaults: dict[str, Any] = {"k": self._recall.k, "min_similarity": self._recall.min_similarity}
        options = defaults | given(k=k, min_similarity=score_threshold)
        text = as_content(query if isinstance(query, str) else text_of(query))
        search = self._client.query(
            self._space, text, filter=all_of(self._recall.filter, over_metadata(filter)), **options
        )
        result = noted(await _cancellable(search, cancellation_token))
        return MemoryQueryResult(results=list(map(from_hit, result.hits)))

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """Add what bears on the latest message from a user or another agent, as one system message."""
        if isinstance(model_context, MemlineChatCompletionContext):
            model_context._begin_recall()
            latest = await model_context._latest_from_user()
        else:
            latest = latest_from_user(await model_context.get_messages())
        hits = (await self._recall(text)).hits if (text := _text(latest)) else []
        if hits:
            await model_context.add_message(as_message(hits))
        return UpdateContextResult(memories=MemoryQueryResult(results=list(map(from_hit, hits))))

    async def clear(self) -> None:
        """Forget every memory of the space that `filter` admits. Threads and files stay."""
        await self._client.forget(self._space, filter=over_metadata(self._filter) or {"id": {"$exists": True}})

    async def close(self) -> None:
        """Close the client if `load_component` opened it. One that was passed in is its owner's to close."""
        if self._owns_client:
            await self._client.close()

    async def _add_reply(self, text: str, agent: str, importance: float) -> None:
        reply = {"content": as_content(text), "role": "assistant", "agent_id": agent, "importance": importance}
        await self._client.add(self._space, reply | {"metadata": {"agent": agent, "importance": importance}})

    def _to_config(self) -> MemoryConfig:
        return MemoryConfig(
            **place_of(self._client, self._space),
            k=self._recall.k,
            score_threshold=self._recall.min_similarity,
            filter=self._filter,
            min_importance=self._min_importance,
            gate=self._recall.gate,
        )

    @classmethod
    def _from_config(cls, config: MemoryConfig) -> Self:
        memory = cls(config.connect(), **config.model_dump(exclude={"location", "tenant"}))
        memory._owns_client = True
        return memory


def _text(message: UserMessage | None) -> str:
    parts = [] if message is None else [message.content] if isinstance(message.content, str) else message.content
    return "\n".join(part for part in parts if isinstance(part, str)).strip()


async def _cancellable(work: Awaitable[T], token: CancellationToken | None) -> T:
    future = asyncio.ensure_future(work)
    if token is not None:
        token.link_future(future)
    return await future
