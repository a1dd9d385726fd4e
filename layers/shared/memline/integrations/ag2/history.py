"""A stream's events, in a thread."""

from collections.abc import Iterable
from uuid import UUID

from ag2 import Context, MemoryStream
from ag2.events import BaseEvent

from memline.client.clients import AsyncClient
from memline.domain.context.blanking import REDACTED
from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.integrations.ag2.codec import Codec
from memline.integrations.binding import checked
from memline.integrations.names import name_for
from memline.wire.threads import ThreadMessage

_FORMAT = "ag2"
_BLANK = {"content": REDACTED}
"""What a redaction leaves of an event, also in a copy of its thread. It is no event of AG2's."""


def stream_id(conversation: str) -> UUID:
    """Return the id of the stream that has this name, in any process. As text, it is the name of its thread."""
    return UUID(digest(_FORMAT, name_for(conversation, "conversation")))


class MemlineStorage:
    """An `ag2.history.Storage` that keeps each stream in a thread of `space`.

    It rebuilds AG2's own classes and those in `allowed_types`, and imports nothing. Any other dataclass, model or enum
    comes back as plain data, and any other event is refused.
    """

    def __init__(self, client: AsyncClient, space: str, *, allowed_types: Iterable[type] = ()) -> None:
        self._client, self._space = checked(client, space)
        self._codec = Codec(allowed_types)

    def stream(self, conversation: str) -> MemoryStream:
        """Return the stream that starts or resumes a conversation, to pass to `agent.ask`."""
        return MemoryStream(self, id=stream_id(conversation))

    async def save_event(self, event: BaseEvent, context: Context) -> None:
        await self._client.threads.append(
            self._space, _name(context.stream.id), self._codec.dump(event), format=_FORMAT
        )

    async def get_history(self, stream_id: UUID) -> list[BaseEvent]:
        """Return every event, oldest first. A failure raises; only a new stream has none."""
        messages = await self._client.threads.read(self._space, _name(stream_id))
        return [self._loaded(stored) for stored in messages if stored.message != _BLANK]

    async def set_history(self, stream_id: UUID, events: Iterable[BaseEvent]) -> None:
        """Replace the events, all at once."""
        stored = list(map(self._codec.dump, events))
        await self._client.threads.replace(self._space, _name(stream_id), stored, format=_FORMAT)

    async def drop_history(self, stream_id: UUID) -> None:
        await self._client.threads.delete(self._space, _name(stream_id))

    def _loaded(self, stored: ThreadMessage) -> BaseEvent:
        try:
            if isinstance(event := self._codec.load(stored.message), BaseEvent):
                return event
        except InvalidInputError:
            raise
        except (ArithmeticError, TypeError, ValueError):
            pass
        raise InvalidInputError(f"message {stored.seq} of the thread is not an event of AG2", code="foreign_message")


def _name(stream: UUID) -> str:
    return name_for(str(stream), "stream_id")
