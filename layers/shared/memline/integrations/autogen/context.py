"""An agent's messages, in a thread."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile, zip_longest
from typing import Any, Self

from autogen_core import Component
from autogen_core.model_context import ChatCompletionContext, ChatCompletionContextState
from autogen_core.models import AssistantMessage, FunctionExecutionResultMessage, LLMMessage, UserMessage
from pydantic import TypeAdapter, ValidationError

from memline.client.clients import AsyncClient
from memline.domain.errors import InvalidInputError
from memline.integrations.autogen.place import Place, place_of
from memline.integrations.autogen.recalled import is_recalled
from memline.integrations.binding import checked
from memline.integrations.names import name_for
from memline.wire.threads import ThreadMessage

_FORMAT = "autogen"
_MESSAGE: TypeAdapter[LLMMessage] = TypeAdapter(LLMMessage)


class ContextConfig(Place):
    thread: str
    buffer_size: int | None = None


class MemlineChatCompletionContext(ChatCompletionContext, Component[ContextConfig]):
    """One agent's messages, kept in a Memline thread.

    What a memory recalls is shown for one turn, and never stored. With `buffer_size`, the model sees only the last so
    many messages.
    """

    component_config_schema = ContextConfig
    component_provider_override = "memline.integrations.autogen.MemlineChatCompletionContext"

    def __init__(self, client: AsyncClient, space: str, thread: str, *, buffer_size: int | None = None) -> None:
        super().__init__()
        if buffer_size is not None and (not isinstance(buffer_size, int) or buffer_size < 1):
            raise InvalidInputError("must be a whole number above 0", field="buffer_size")
        self._client, self._space = checked(client, space)
        self._thread, self._name, self._buffer_size = thread, name_for(thread, "thread"), buffer_size
        self._recalled: list[LLMMessage] = []
        self._last_added: LLMMessage | None = None

    async def add_message(self, message: LLMMessage) -> None:
        if is_recalled(message):
            self._begin_recall()
            self._recalled = [*(other for other in self._recalled if other != message), message]
            return
        await self._client.threads.append(self._space, self._name, _dumped([message]), format=_FORMAT)
        self._last_added = message
        if not (_calls_tools(message) or isinstance(message, FunctionExecutionResultMessage)):
            self._recalled = []

    async def get_messages(self) -> list[LLMMessage]:
        """Return this turn's recall and then the history. Some models refuse a system message anywhere but first."""
        stored = await self._read(self._buffer_size)
        # Models also refuse a result with no call, and a call that a stopped process never answered.
        window = list(dropwhile(lambda message: isinstance(message, FunctionExecutionResultMessage), stored))
        return self._recalled + [
            message
            for message, following in zip_longest(window, window[1:])
            if not _calls_tools(message) or isinstance(following, FunctionExecutionResultMessage | None)
        ]

    async def clear(self) -> None:
        """Empty the thread. An agent's `on_reset` calls this."""
        await self._replace([])

    async def save_state(self) -> Mapping[str, Any]:
        return {"messages": _dumped(await self._read(None))}

    async def load_state(self, state: Mapping[str, Any]) -> None:
        """Make the thread what the state holds, all at once."""
        if "messages" not in state:
            raise InvalidInputError("is not the state of a model context", code="foreign_state", field="state")
        await self._replace(
            [m for m in ChatCompletionContextState.model_validate(state).messages if not is_recalled(m)]
        )

    def _begin_recall(self) -> None:
        """Drop the last turn's recall. That turn may have ended with a tool's result, and this one have no message."""
        if not isinstance(self._last_added, UserMessage | None):
            self._recalled, self._last_added = [], None

    async def _latest_from_user(self) -> UserMessage | None:
        """Return the latest message from a user. It needs no request if the turn began with one."""
        if isinstance(self._last_added, UserMessage):
            return self._last_added
        return latest_from_user(await self._read(self._buffer_size))

    async def _read(self, last: int | None) -> list[LLMMessage]:
        return list(map(_loaded, await self._client.threads.read(self._space, self._name, last=last)))

    async def _replace(self, messages: Sequence[LLMMessage]) -> None:
        await self._client.threads.replace(self._space, self._name, _dumped(messages), format=_FORMAT)
        self._recalled, self._last_added = [], None

    def _to_config(self) -> ContextConfig:
        return ContextConfig(**place_of(self._client, self._space), thread=self._thread, buffer_size=self._buffer_size)

    @classmethod
    def _from_config(cls, config: ContextConfig) -> Self:
        return cls(config.connect(), config.space, config.thread, buffer_size=config.buffer_size)


def latest_from_user(messages: Sequence[LLMMessage]) -> UserMessage | None:
    return next((message for message in reversed(messages) if isinstance(message, UserMessage)), None)


def _calls_tools(message: LLMMessage) -> bool:
    return isinstance(message, AssistantMessage) and isinstance(message.content, list)


def _dumped(messages: Sequence[LLMMessage]) -> list[dict[str, Any]]:
    return [message.model_dump(mode="json") for message in messages]


def _loaded(stored: ThreadMessage) -> LLMMessage:
    try:
        return _MESSAGE.validate_python(stored.message)
    except ValidationError:
        reason = f"message {stored.seq} of the thread is not one of AutoGen's"
        raise InvalidInputError(reason, code="foreign_message") from None
