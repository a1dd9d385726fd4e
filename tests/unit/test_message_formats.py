import pytest

from memline.domain.context.message_formats import ParsedCall, ParsedMessage, read_message

CALL = (ParsedCall("c1", "weather", "{}"),)
FUNCTION = {"name": "weather", "arguments": "{}"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


@pytest.mark.parametrize(
    ("format", "message", "reading"),
    [
        ("openai", {"role": "user", "name": "Ana", "content": "Hi"}, ParsedMessage("Hi", "user", "Ana")),
        (
            "openai",
            {"role": "user", "content": [{"type": "text", "text": "a"}, IMAGE, {"type": "input_text", "text": "b"}]},
            ParsedMessage("a\nb", "user"),
        ),
        (
            "openai",
            {"role": "assistant", "tool_calls": [{"id": "c1", "function": FUNCTION}]},
            ParsedMessage("", "assistant", None, CALL),
        ),
        (
            "openai",
            {"role": "tool", "tool_call_id": "c1", "content": "Rain"},
            ParsedMessage("Rain", "tool", results=(("c1", "Rain"),)),
        ),
        ("openai", {"type": "function_call", "call_id": "c1", **FUNCTION}, ParsedMessage("", "assistant", None, CALL)),
        (
            "openai",
            {"type": "function_call_output", "call_id": "c1", "output": "Rain"},
            ParsedMessage("Rain", "tool", results=(("c1", "Rain"),)),
        ),
        ("openai", {"role": 5, "content": {"x": 1}, "tool_calls": "many"}, ParsedMessage()),
        (
            "agent-framework",
            {
                "role": {"value": "assistant"},
                "author_name": "Bot",
                "contents": [{"type": "text", "text": "Hm"}, {"type": "function_call", "call_id": "c1", **FUNCTION}],
            },
            ParsedMessage("Hm", "assistant", "Bot", CALL),
        ),
        (
            "agent-framework",
            {"role": "tool", "contents": [{"type": "function_result", "call_id": "c1", "result": "Rain"}]},
            ParsedMessage("Rain", "tool", results=(("c1", "Rain"),)),
        ),
        (
            "autogen",
            {"type": "UserMessage", "source": "Ana", "content": ["Look", {"data": "AAAA"}]},
            ParsedMessage("Look", "user", "Ana"),
        ),
        (
            "autogen",
            {"type": "AssistantMessage", "source": "Bot", "content": [{"id": "c1", **FUNCTION}]},
            ParsedMessage("", "assistant", "Bot", CALL),
        ),
        (
            "autogen",
            {"type": "FunctionExecutionResultMessage", "content": [{"call_id": "c1", "content": "Rain"}]},
            ParsedMessage("Rain", "tool", results=(("c1", "Rain"),)),
        ),
        ("unknown", {"role": "user", "content": "Hi"}, ParsedMessage()),
    ],
)
def test_each_format_has_its_reader(format, message, reading):
    assert read_message(format, message) == reading
