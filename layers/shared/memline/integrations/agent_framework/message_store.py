"""A thread's messages for agent-framework-core 1.0.0b260114.

`deserialize_thread` calls neither `deserialize` nor `update_from_state`. It makes a new store and hands `add_messages`
the "messages" of the saved state, dropping every other key. So the saved state is one marker message that names the
thread, and `add_messages` takes a marker as the order to carry on there.
"""

import uuid
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, Self

from memline.client.clients import AsyncClient
from memline.domain.errors import ForbiddenError, InvalidInputError, NotFoundError
from memline.integrations.agent_framework.names import FORMAT, thread_name
from memline.integrations.binding import checked

# By name, because types are checked against 1.x, which has no such class.
_ChatMessage: Any = import_module("agent_framework").ChatMessage
_MARKER = "memline_thread"


class MemlineChatMessageStore:
    """A `ChatMessageStoreProtocol` that keeps its messages in a thread of `space`.

    A serialised thread can be edited by whoever holds it, so it never chooses the space. With `session_id`, the store
    resumes only that conversation. Without, it starts a new one, or resumes any that `may_resume(session_id)` accepts;
    the default accepts the whole space, which is right when the space is one user's.
    """

    def __init__(
        self,
        client: AsyncClient,
        space: str,
        *,
        session_id: str | None = None,
        may_resume: Callable[[str], bool] | None = None,
    ) -> None:
        self._client, self._space = checked(client, space)
        self._session_id = str(uuid.uuid4()) if session_id is None else session_id
        self._thread = thread_name(self._session_id)
        self._may_resume = may_resume
        self._bound = session_id is not None
        self._has_messages = False

    @property
    def session_id(self) -> str:
        """The id under which `MemlineHistoryProvider` finds this conversation in Agent Framework 1.x."""
        return self._session_id

    async def list_messages(self) -> list[Any]:
        """Return the whole history, oldest first. A failure raises; only a new thread has none."""
        self._bound = True
        stored = await self._client.threads.read(self._space, self._thread)
        self._has_messages = bool(stored)
        return [_ChatMessage.from_dict(entry.message) for entry in stored]

    async def add_messages(self, messages: Sequence[Any]) -> None:
        """Append the messages, all or none, or resume the thread that a lone marker names."""
        if any(_MARKER in message.additional_properties for message in messages):
            if len(messages) > 1:
                raise InvalidInputError("a thread's marker must come alone", code="invalid_marker")
            await self._resume(messages[0].additional_properties[_MARKER])
        elif messages:
            self._bound = True
            await self._client.threads.append(self._space, self._thread, [m.to_dict() for m in messages], format=FORMAT)
            self._has_messages = True

    async def serialize(self, **kwargs: Any) -> dict[str, Any]:
        """Return plain JSON that names the thread, and holds neither its messages nor credentials."""
        self._bound = True
        marker = {"space": self._space, "session_id": self._session_id, "has_messages": self._has_messages}
        return {"messages": [_ChatMessage("system", contents=[], additional_properties={_MARKER: marker}).to_dict()]}

    async def update_from_state(self, serialized_store_state: Mapping[str, Any], **kwargs: Any) -> None:
        """Resume what `serialize` returned. The messages of another kind of store are appended."""
        saved = serialized_store_state.get("messages", [])
        await self.add_messages([_ChatMessage.from_dict(m) if isinstance(m, dict) else m for m in saved])

    @classmethod
    async def deserialize(cls, serialized_store_state: Mapping[str, Any], **kwargs: Any) -> Self:
        """Return a store that has resumed the state. The keyword arguments are the constructor's."""
        store = cls(**kwargs)
        await store.update_from_state(serialized_store_state)
        return store

    async def _resume(self, marker: Any) -> None:
        match marker:
            case {"space": str(space), "session_id": str(session_id), "has_messages": bool(had_messages)}:
                thread = thread_name(session_id)
            case _:
                raise InvalidInputError("the thread's marker is damaged", code="invalid_marker")
        if space != self._space or not self._may_use(session_id):
            raise ForbiddenError("this store may not resume that thread", code="foreign_thread")
        # The read also has the service check the key now, and not in the middle of a run.
        has_messages = bool(await self._client.threads.read(self._space, thread, last=1))
        if had_messages and not has_messages:
            raise NotFoundError("the thread has been deleted or has expired", field="thread")
        self._session_id, self._thread, self._bound, self._has_messages = session_id, thread, True, has_messages

    def _may_use(self, session_id: str) -> bool:
        # A run reads before it adds, so a marker smuggled in as its input finds the store bound.
        if self._bound:
            return session_id == self._session_id
        # Only True will do: an async function would return a coroutine, which is truthy.
        return self._may_resume is None or self._may_resume(session_id) is True
