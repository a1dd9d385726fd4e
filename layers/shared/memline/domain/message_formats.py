"""What Memline can read in a framework's message. The message itself is always stored untouched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

Message = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str | None
    name: str | None
    arguments: Any


@dataclass(frozen=True)
class Reading:
    text: str = ""
    role: str | None = None
    author: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    answers: tuple[str, ...] = ()
    """The ids of the tool calls whose results it holds."""


def read_message(format: str, message: Message) -> Reading:
    """Never fails: a message of an unknown format or an odd shape has nothing to read."""
    return _READERS[format](message) if format in _READERS else Reading()


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _objects(value: Any) -> list[Message]:
    return [part for part in value if isinstance(part, dict)] if isinstance(value, list) else []


def _texts(content: Any) -> Iterator[str]:
    """Yield a text, or those of a list of parts."""
    for part in content if isinstance(content, list) else [content]:
        is_text_part = isinstance(part, dict) and part.get("type") in ("text", "input_text", "output_text")
        if text := _text(part.get("text") if is_text_part else part):
            yield text


def _joined(*contents: Any) -> str:
    return "\n".join(text for content in contents for text in _texts(content))


def _ids(parts: list[Message], key: str) -> tuple[str, ...]:
    return tuple(found for part in parts if (found := _text(part.get(key))))


def _call(call_id: Any, function: Any) -> ToolCall:
    function = function if isinstance(function, dict) else {}
    return ToolCall(_text(call_id), _text(function.get("name")), function.get("arguments"))


def _openai(message: Message) -> Reading:
    """Chat Completions messages, and the items of the Responses API."""
    if message.get("type") == "function_call":
        return Reading(role="assistant", tool_calls=(_call(message.get("call_id"), message),))
    if message.get("type") == "function_call_output":
        return Reading(_joined(message.get("output")), "tool", answers=_ids([message], "call_id"))
    calls = tuple(_call(call.get("id"), call.get("function")) for call in _objects(message.get("tool_calls")))
    role, author = _text(message.get("role")), _text(message.get("name"))
    return Reading(_joined(message.get("content")), role, author, calls, _ids([message], "tool_call_id"))


def _agent_framework(message: Message) -> Reading:
    parts, role = _objects(message.get("contents")), message.get("role")
    results = [part for part in parts if part.get("type") == "function_result"]
    return Reading(
        _joined(parts, *(result.get("result") for result in results)),
        _text(role.get("value") if isinstance(role, dict) else role),  # An object in the betas.
        _text(message.get("author_name")),
        tuple(_call(part.get("call_id"), part) for part in parts if part.get("type") == "function_call"),
        _ids(results, "call_id"),
    )


def _autogen(message: Message) -> Reading:
    kind, content, author = message.get("type"), message.get("content"), _text(message.get("source"))
    if kind == "FunctionExecutionResultMessage":
        results = _objects(content)
        return Reading(
            _joined(*(result.get("content") for result in results)), "tool", answers=_ids(results, "call_id")
        )
    if kind == "AssistantMessage":
        return Reading(_joined(content), "assistant", author, tuple(_call(c.get("id"), c) for c in _objects(content)))
    role = "system" if kind == "SystemMessage" else "user" if kind == "UserMessage" else None
    return Reading(_joined(content), role, author)


_READERS: dict[str, Callable[[Message], Reading]] = {
    "openai": _openai,
    "agent-framework": _agent_framework,
    "autogen": _autogen,
}
