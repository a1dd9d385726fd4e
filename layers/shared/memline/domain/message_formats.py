"""What Memline can read in a framework's message. The message itself is always stored untouched."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

Message = dict[str, Any]

AGENT_FORMAT = "memline-agent"
"""OpenAI's, where what an agent passes to `send_message` is also its text."""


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
    results: tuple[tuple[str, Any], ...] = ()
    """The id of each tool call that it answers, and the answer."""


def read_message(format: str, message: Message) -> Reading:
    """Never fails: a message of an unknown format or an odd shape has nothing to read."""
    return _READERS[format](message) if format in _READERS else Reading()


def is_readable(format: str) -> bool:
    return format in _READERS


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


def _results(parts: list[Message], call: str, answer: str) -> tuple[tuple[str, Any], ...]:
    return tuple((found, part.get(answer)) for part in parts if (found := _text(part.get(call))))


def _call(call_id: Any, function: Any) -> ToolCall:
    function = function if isinstance(function, dict) else {}
    return ToolCall(_text(call_id), _text(function.get("name")), function.get("arguments"))


def _openai(message: Message) -> Reading:
    """Chat Completions messages, and the items of the Responses API."""
    if message.get("type") == "function_call":
        return Reading(role="assistant", tool_calls=(_call(message.get("call_id"), message),))
    if message.get("type") == "function_call_output":
        return Reading(_joined(message.get("output")), "tool", results=_results([message], "call_id", "output"))
    calls = tuple(_call(call.get("id"), call.get("function")) for call in _objects(message.get("tool_calls")))
    role, author = _text(message.get("role")), _text(message.get("name"))
    return Reading(_joined(message.get("content")), role, author, calls, _results([message], "tool_call_id", "content"))


def _agent_framework(message: Message) -> Reading:
    parts, role = _objects(message.get("contents")), message.get("role")
    results = [part for part in parts if part.get("type") == "function_result"]
    return Reading(
        _joined(parts, *(result.get("result") for result in results)),
        _text(role.get("value") if isinstance(role, dict) else role),  # An object in the betas.
        _text(message.get("author_name")),
        tuple(_call(part.get("call_id"), part) for part in parts if part.get("type") == "function_call"),
        _results(results, "call_id", "result"),
    )


def _autogen(message: Message) -> Reading:
    kind, content, author = message.get("type"), message.get("content"), _text(message.get("source"))
    if kind == "FunctionExecutionResultMessage":
        results = _objects(content)
        return Reading(
            _joined(*(result.get("content") for result in results)),
            "tool",
            results=_results(results, "call_id", "content"),
        )
    if kind == "AssistantMessage":
        return Reading(_joined(content), "assistant", author, tuple(_call(c.get("id"), c) for c in _objects(content)))
    role = "system" if kind == "SystemMessage" else "user" if kind == "UserMessage" else None
    return Reading(_joined(content), role, author)


def sent_text(call: ToolCall) -> str | None:
    """Return what a call says to the user, if it is a well-formed `send_message`."""
    try:
        match call.name == "send_message" and json.loads(call.arguments):
            case {"message": str(text)} if text.strip() and text.encode():
                return text
    except (TypeError, ValueError, RecursionError):
        pass
    return None


def _agent(message: Message) -> Reading:
    reading = _openai(message)
    return replace(reading, text=_joined(*map(sent_text, reading.tool_calls))) if reading.tool_calls else reading


_READERS: dict[str, Callable[[Message], Reading]] = {
    AGENT_FORMAT: _agent,
    "openai": _openai,
    "agent-framework": _agent_framework,
    "autogen": _autogen,
}
