"""The state of an agent or a team, between processes."""

from weakref import WeakKeyDictionary

from autogen_agentchat.base import ChatAgent, Team
from pydantic_core import to_jsonable_python

from memline.client.clients import AsyncClient
from memline.domain.errors import InvalidInputError
from memline.integrations.binding import checked
from memline.integrations.names import name_for


class MemlineStateStore:
    """Keeps what `save_state` returns as the state of a thread in `space`."""

    def __init__(self, client: AsyncClient, space: str) -> None:
        self._client, self._space = checked(client, space)
        self._versions: WeakKeyDictionary[ChatAgent | Team, dict[str, int]] = WeakKeyDictionary()

    async def load(self, thread: str, into: ChatAgent | Team) -> bool:
        """Give an agent or team the state that was last saved. Return False, and change nothing, if there is none."""
        stored = await self._client.threads.get_state(self._space, name_for(thread, "thread"))
        if stored.version:
            # An agent would take a state of another kind for an empty one.
            if not isinstance(stored.state, dict) or stored.state.get("type") != _kind(into):
                raise InvalidInputError(f"the thread's state is not that of an {_kind(into)}", code="foreign_state")
            await into.load_state(stored.state["state"])
        self._versions.setdefault(into, {})[thread] = stored.version
        return bool(stored.version)

    async def save(self, thread: str, source: ChatAgent | Team) -> None:
        """Store its state. Raise `ConflictError` if another has saved since this store loaded or saved it."""
        versions = self._versions.setdefault(source, {})
        document = {"type": _kind(source), "state": to_jsonable_python(await source.save_state())}
        stored = await self._client.threads.put_state(
            self._space, name_for(thread, "thread"), document, expected_version=versions.get(thread)
        )
        versions[thread] = stored.version


def _kind(holder: ChatAgent | Team) -> str:
    return "autogen-team" if isinstance(holder, Team) else "autogen-agent"
