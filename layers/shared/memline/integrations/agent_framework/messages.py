"""Reads stored messages into Agent Framework 1.x, those that its beta wrote included."""

import inspect
import json
from typing import Any

from agent_framework import Content, Message

from memline.domain.errors import InvalidInputError
from memline.wire.threads import ThreadMessage

_CONTENT_FIELDS = frozenset(inspect.signature(Content.__init__).parameters) - {"self"}
_RESULT_PARTS = ("text", "data", "uri")


def load_message(stored: ThreadMessage) -> Message:
    data = stored.message
    try:
        # The type is required: without it, the framework reads some foreign messages as blank ones.
        return Message.from_dict(_from_beta(data) if data["type"] == "chat_message" else data)
    except (KeyError, TypeError, ValueError) as error:
        reason = f"message {stored.seq} of the thread is not one of Agent Framework's"
        raise InvalidInputError(reason, code="foreign_message") from error


def _from_beta(data: dict[str, Any]) -> dict[str, Any]:
    contents = [_content_from_beta(content) for content in data.get("contents", [])]
    return data | {"type": "message", "role": data["role"]["value"], "contents": contents}


def _content_from_beta(data: dict[str, Any]) -> dict[str, Any]:
    data = dict(data)
    match data["type"]:
        case "usage":
            data["usage_details"] = {name: count for name, count in data.pop("details", {}).items() if name != "type"}
        case "error":
            data["error_details"] = data.pop("details", None)
        case "function_approval_request" | "function_approval_response":
            data["function_call"] = _content_from_beta(data["function_call"])
        case "function_result":
            # The beta kept a tool's own value, and 1.x sends the model its text and parts.
            data |= Content.from_function_result(data["call_id"], result=_result(data.get("result"))).to_dict()
    # The beta wrote additional properties among the fields, where 1.x refuses them.
    additional = {name: data.pop(name) for name in list(data) if name not in _CONTENT_FIELDS}
    return data | {"additional_properties": data.get("additional_properties", {}) | additional}


def _result(value: Any) -> Any:
    if isinstance(value, list) and value and all(isinstance(p, dict) and p.get("type") in _RESULT_PARTS for p in value):
        return [Content.from_dict(_content_from_beta(part)) for part in value]
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
