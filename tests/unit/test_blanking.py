"""A blanked message says nothing, and is still a message of its framework."""

import pytest
from agent_framework import Content, Message
from autogen_core import FunctionCall
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    UserMessage,
)
from langchain_core.messages import AIMessage, message_to_dict, messages_from_dict
from pydantic import TypeAdapter

from memline.domain.context.blanking import REDACTED, blanked
from memline.domain.context.message_formats import read_by_shape
from tests.behaviour.test_message_shapes import CITY, RESULT, SAID, SHAPES

AUTOGEN = [
    UserMessage(content=[SAID], source="noor"),
    AssistantMessage(content=[FunctionCall("c", '{"city":"Oslo"}', "weather")], thought="Hm", source="bot"),
    FunctionExecutionResultMessage(content=[FunctionExecutionResult(content=RESULT, name="weather", call_id="c")]),
]
AGENT_FRAMEWORK = [
    Message("user", [SAID], author_name="noor", additional_properties={"note": SAID}),
    Message("assistant", [Content.from_function_call("c", "weather", arguments=CITY)]),
    Message("tool", [Content.from_function_result("c", result=RESULT)]),
]
CALL = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}
CONVERSATIONS = SHAPES | {
    "autogen": [message.model_dump() for message in AUTOGEN],
    "agent-framework": [message.to_dict() for message in AGENT_FRAMEWORK],
    "openai": [
        {"role": "assistant", "content": None, "tool_calls": [CALL], "reasoning_content": "Hm"},
        {"role": "tool", "tool_call_id": "c", "content": RESULT},
    ],
    "ai-sdk ui": [
        {"role": "assistant", "parts": [{"type": "tool-weather", "toolCallId": "c", "input": CITY, "output": RESULT}]}
    ],
}


def outline(message):
    read = read_by_shape(message)
    calls = [(call.id, call.name) for call in read.tool_calls]
    return read.role, read.author, calls, [call_id for call_id, _ in read.results], read.unreadable


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_roles_authors_and_call_ids_stay_and_nothing_that_was_said(name):
    for message in CONVERSATIONS[name]:
        blank = blanked(message)

        assert outline(blank) == outline(message)
        assert [text for text in (SAID, RESULT, "Oslo", "city", "Hm") if text in repr(blank)] == []
        assert blanked(blank) == blank


def test_the_frameworks_load_their_blank_messages():
    user, asking, result = (TypeAdapter(LLMMessage).validate_python(blanked(m)) for m in CONVERSATIONS["autogen"])
    assert (user.content, asking.content[0].id, result.content[0].call_id) == ([REDACTED], "c", "c")

    user, asking, result = (Message.from_dict(blanked(m)) for m in CONVERSATIONS["agent-framework"])
    assert (user.text, asking.contents[0].call_id, result.contents[0].result) == (REDACTED, "c", REDACTED)

    counted = AIMessage(SAID, usage_metadata={"input_tokens": 1, "output_tokens": 1, "total_tokens": 2})
    stored = [*SHAPES["langchain message_to_dict"], message_to_dict(counted)]
    user, asking, result, reply = messages_from_dict(list(map(blanked, stored)))
    assert (reply.content, asking.tool_calls[0]["id"], result.tool_call_id) == (REDACTED, "c", "c")


@pytest.mark.parametrize(
    ("part", "placeholder"),
    [
        ({"type": "image_url", "image_url": {"url": "data:,x"}}, {"type": "text", "text": REDACTED}),
        ({"type": "input_file", "filename": "x"}, {"type": "input_text", "text": REDACTED}),
        ({"document": {"name": "x", "source": {"bytes": "x"}}}, {"text": REDACTED}),
    ],
)
def test_an_image_or_a_file_becomes_text_in_the_same_dialect(part, placeholder):
    assert blanked({"role": "user", "content": [part]}) == {"role": "user", "content": [placeholder]}


def test_a_message_of_an_unknown_shape_keeps_only_its_role():
    assert blanked({"role": "user", "body": SAID}) == {"role": "user", "content": REDACTED}
    assert blanked({"name": SAID, SAID: 1}) == {"content": REDACTED}
