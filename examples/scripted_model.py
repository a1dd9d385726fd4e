"""A chat model that follows a script, so that the examples need no account. A real chat client goes in its place."""

import uuid
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from typing import Any

from agent_framework import (
    BaseChatClient,
    ChatMiddlewareLayer,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    FunctionInvocationLayer,
    Message,
    ResponseStream,
)

_TOOLS = {"weather": "get_weather", "book": "book_flight"}


class ScriptedModel(FunctionInvocationLayer[Any], ChatMiddlewareLayer[Any], BaseChatClient[Any]):
    """Calls a tool on "weather" or "book", reports a tool's result, and otherwise quotes the user's first message."""

    def __init__(self) -> None:
        super().__init__()
        self.received: list[Message] = []
        self.instructions = ""

    def _inner_get_response(
        self, *, messages: Sequence[Message], stream: bool, options: Mapping[str, Any], **kwargs: Any
    ) -> Awaitable[ChatResponse] | ResponseStream[ChatResponseUpdate, ChatResponse]:
        self.received, self.instructions = list(messages), options.get("instructions") or ""
        answer = self.answer(messages)

        async def whole() -> ChatResponse:
            return ChatResponse(messages=[Message("assistant", [answer])])

        async def updates() -> AsyncIterator[ChatResponseUpdate]:
            yield ChatResponseUpdate(role="assistant", contents=[answer])

        return ResponseStream(updates(), finalizer=ChatResponse.from_updates) if stream else whole()

    def answer(self, messages: Sequence[Message]) -> Content:
        last = messages[-1]
        if last.role == "tool":
            return Content.from_text(str(last.contents[0].result))
        for word, tool in _TOOLS.items():
            if word in last.text.lower():
                city = last.text.split()[-1].strip(".?!")
                return Content.from_function_call(uuid.uuid4().hex, tool, arguments={"city": city})
        return Content.from_text(f"You began with: {next(m.text for m in messages if m.role == 'user')}")


def describe(message: Message) -> str:
    parts = (f"calls {part.name}" if part.name else part.text or part.result or part.type for part in message.contents)
    return f"{message.role}: {' '.join(parts)}"
