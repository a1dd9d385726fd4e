"""A session's state, beside its messages."""

from weakref import WeakKeyDictionary

from agent_framework import AgentSession

from memline.client.clients import AsyncClient
from memline.domain.errors import InvalidInputError
from memline.integrations.agent_framework.names import thread_name
from memline.integrations.binding import checked


class MemlineSessionStore:
    """Keeps each session in its thread's state, which a run needs to resume: a pending tool approval is there."""

    def __init__(self, client: AsyncClient, space: str) -> None:
        self._client, self._space = checked(client, space)
        self._versions: WeakKeyDictionary[AgentSession, int] = WeakKeyDictionary()

    async def load(self, session_id: str) -> AgentSession:
        """Return the session as it was last saved, or a new one with this id."""
        stored = await self._client.threads.get_state(self._space, thread_name(session_id))
        match stored.state:
            case _ if stored.version == 0:
                session = AgentSession(session_id=session_id)
            case {"type": "session", "state": dict()}:
                # A snapshot may have been restored under another name, and must not write on in the original.
                session = AgentSession.from_dict(stored.state | {"session_id": session_id})
            case _:
                raise InvalidInputError("the thread's state is not a session of Agent Framework", code="foreign_state")
        self._versions[session] = stored.version
        return session

    async def save(self, session: AgentSession) -> None:
        """Store the session. Raise `ConflictError` if another has saved it since this store loaded or saved it."""
        name, version = thread_name(session.session_id), self._versions.get(session)
        stored = await self._client.threads.put_state(self._space, name, session.to_dict(), expected_version=version)
        self._versions[session] = stored.version
