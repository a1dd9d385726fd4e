"""A session's messages, in a thread."""

import copy
from collections.abc import Sequence
from typing import Any

from agent_framework import AgentSession, HistoryProvider, Message, SessionContext, SupportsAgentRun

from memline.client.clients import AsyncClient
from memline.integrations.agent_framework.messages import load_message
from memline.integrations.agent_framework.names import FORMAT, HISTORY_SOURCE, thread_name
from memline.integrations.agent_framework.replay import has_answer, without_replay
from memline.integrations.binding import checked


class MemlineHistoryProvider(HistoryProvider):
    """Keeps each session's messages in a thread of `space`: one read before a run, and one atomic append after it.

    A run whose input resends the conversation gives the model, and stores, only one copy of it. The keyword arguments
    are `HistoryProvider`'s, and each `source_id` has threads of its own.
    """

    def __init__(
        self,
        client: AsyncClient,
        space: str,
        *,
        source_id: str = HISTORY_SOURCE,
        load_messages: bool = True,
        store_inputs: bool = True,
        store_context_messages: bool = False,
        store_context_from: set[str] | None = None,
        store_outputs: bool = True,
    ) -> None:
        super().__init__(
            source_id,
            load_messages=load_messages,
            store_inputs=store_inputs,
            store_context_messages=store_context_messages,
            store_context_from=store_context_from,
            store_outputs=store_outputs,
        )
        self._client, self._space = checked(client, space)

    async def get_messages(
        self, session_id: str | None, *, state: dict[str, Any] | None = None, **kwargs: Any
    ) -> list[Message]:
        """Return the whole history, oldest first. A failure raises; only a new session has none."""
        return [load_message(stored) for stored in await self._client.threads.read(self._space, self._name(session_id))]

    async def save_messages(
        self, session_id: str | None, messages: Sequence[Message], *, state: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        """Append exactly these messages, all or none."""
        stored = [message.to_dict() for message in messages]
        await self._client.threads.append(self._space, self._name(session_id), stored, format=FORMAT)

    async def before_run(
        self, *, agent: SupportsAgentRun, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        await super().before_run(agent=agent, session=session, context=context, state=state)
        # Replays are dropped here, not when saving: the model must not see one either, and a saved turn always holds an
        # answer.
        context.input_messages = without_replay(context.get_messages(sources={self.source_id}), context.input_messages)

    async def after_run(
        self, *, agent: SupportsAgentRun, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        # The agent calls `before_run` only on providers that load.
        if not self.load_messages and has_answer(context.input_messages):
            context = copy.copy(context)
            context.input_messages = without_replay(await self.get_messages(context.session_id), context.input_messages)
        await super().after_run(agent=agent, session=session, context=context, state=state)

    def _name(self, session_id: str | None) -> str:
        return thread_name(session_id or "", source_id=self.source_id)
