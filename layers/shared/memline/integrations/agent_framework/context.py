"""Long-term memory around a run."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from agent_framework import AgentSession, ContextProvider, Message, SessionContext, SupportsAgentRun

from memline.client.clients import AsyncClient
from memline.integrations.agent_framework.names import thread_name
from memline.integrations.recall import BUDGET_TOKENS, K, Recaller, as_content


class MemlineContextProvider(ContextProvider):
    """Recalls up to `k` memories of `space` before a run, and remembers what the user said after it.

    `filter`, `budget_tokens` and `gate` are those of `recall`, and `min_similarity` is the lowest cosine. With
    `remember=False` it only recalls. List it after the history provider, so that it does not recall what the history
    already shows.
    """

    def __init__(
        self,
        client: AsyncClient,
        space: str,
        *,
        k: int = K,
        filter: dict[str, Any] | None = None,
        min_similarity: float | None = None,
        budget_tokens: int = BUDGET_TOKENS,
        gate: bool | float = True,
        remember: bool = True,
        source_id: str = "memline-memory",
    ) -> None:
        super().__init__(source_id)
        self._recall = Recaller(client, space, k, filter, min_similarity, budget_tokens, gate)
        self._remember = remember

    async def before_run(
        self, *, agent: SupportsAgentRun, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        if not (said := _just_said(context.input_messages)):
            return
        shown = [_text(message) for message in context.get_messages() if message.role == "user"]
        if block := (await self._recall("\n".join(map(_text, said)), shown=shown)).prompt:
            # Unlike context messages, instructions are stored by no history provider, whatever its options.
            context.extend_instructions(self.source_id, block)

    async def after_run(
        self, *, agent: SupportsAgentRun, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        # Answers are left out: they restate what was recalled, and the copy would outlive a forget.
        if self._remember and (said := _just_said(context.input_messages)):
            origin = {"role": "user", "thread_id": thread_name(session.session_id)}
            memories = [{"content": _text(message), "author": message.author_name or None} | origin for message in said]
            await self._recall.client.add(self._recall.space, memories)


def _just_said(messages: Sequence[Message]) -> list[Message]:
    """Return the user's messages since the last answer. Earlier ones are a conversation that was sent again."""
    latest = list(takewhile(lambda message: message.role != "assistant", reversed(messages)))
    return [message for message in reversed(latest) if message.role == "user" and _text(message)]


def _text(message: Message) -> str:
    return as_content(message.text)
