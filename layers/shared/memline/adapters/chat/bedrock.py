"""Models on Amazon Bedrock, through its Converse API."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError
from urllib3.exceptions import HTTPError

from memline.adapters.aws.clients import BEDROCK_ACCESS, error_code
from memline.domain.context.chat import attachments, compact, parsed_arguments, text_of
from memline.domain.errors import InvalidInputError, UnavailableError
from memline.ports.chat import ChatRequest, Delta, ModelSetupError, model_failure

ContentBlock = dict[str, Any]

_STATUS = {"validationexception": 400, "accessdeniedexception": 403, "resourcenotfoundexception": 404}
_FINISH = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "content_filter",
    "content_filtered": "content_filter",
}
_CALLS_APART = ("meta.", "mistral.")
_INFERENCE = {"temperature": "temperature", "top_p": "topP"}
_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,([A-Za-z0-9+/]+=*)")


class BedrockChat:
    def __init__(self, client: Callable[[], Any], model: str, *, streams: bool) -> None:
        self.name, self._connect, self._streams = model, client, streams

    @cached_property
    def _client(self) -> Any:
        return self._connect()

    def reply(self, request: ChatRequest) -> Iterator[Delta]:
        arguments = converse_request(request, self.name)
        try:
            if request.stream and self._streams:
                yield from _streamed(self._client.converse_stream(**arguments)["stream"])
            else:
                yield from _unstreamed(self._client.converse(**arguments))
        except ParamValidationError as error:
            raise model_failure("Bedrock's client", 400, str(error)) from error
        except ClientError as error:
            reason = error.response.get("Error", {}).get("Message", "")
            if (status := _STATUS.get(error_code(error).lower(), 503)) == 403:
                raise ModelSetupError(f"Bedrock answered 403; {BEDROCK_ACCESS}") from error
            raise model_failure("Bedrock", status, reason) from error
        except (BotoCoreError, HTTPError) as error:
            message = f"Bedrock could not be reached ({type(error).__name__})"
            raise UnavailableError(message, code="model_unavailable") from error


def converse_request(request: ChatRequest, model: str) -> dict[str, Any]:
    messages = [dict(message) | {"content": message.get("content")} for message in request.messages]
    lead = next((n for n, m in enumerate(messages) if m.get("role") not in ("system", "developer")), len(messages))
    options, stop = request.options, request.options.get("stop")
    inference = {theirs: options[ours] for ours, theirs in _INFERENCE.items() if options.get(ours) is not None}
    inference |= {"maxTokens": request.max_tokens} if request.max_tokens else {}
    inference |= {"stopSequences": [stop] if isinstance(stop, str) else stop} if stop else {}
    tools = _tools(request.tools, options.get("tool_choice"))
    parts = {
        "system": [part for message in messages[:lead] for part in _text(text_of(message))],
        "inferenceConfig": inference,
        "toolConfig": tools,
        "outputConfig": _output_format(request.json_schema),
    }
    turns = _alternating(messages[lead:], request.model or model, with_tools=bool(tools))
    return {"modelId": request.model or model, "messages": turns, **{k: v for k, v in parts.items() if v}}


def _output_format(schema: Mapping[str, Any] | None) -> ContentBlock:
    if not schema:
        return {}
    structure = {"jsonSchema": {"name": "answer", "schema": compact(_without_list_limits(schema))}}
    return {"textFormat": {"type": "json_schema", "structure": structure}}


def _without_list_limits(schema: Any) -> Any:
    """Bedrock takes a subset of JSON Schema, which lacks `maxItems`."""
    if not isinstance(schema, Mapping):
        return schema
    return {key: _without_list_limits(value) for key, value in schema.items() if key != "maxItems"}


def _tools(tools: Sequence[Mapping[str, Any]], choice: Any) -> ContentBlock:
    if not tools or choice == "none":
        return {}
    specifications = [
        {
            "name": function.get("name"),
            "inputSchema": {"json": function.get("parameters") or {"type": "object", "properties": {}}},
            **({"description": function["description"]} if function.get("description") else {}),
        }
        for function in (tool.get("function") or {} for tool in tools)
    ]
    configuration: ContentBlock = {"tools": [{"toolSpec": specification} for specification in specifications]}
    match choice:
        case "required":
            configuration["toolChoice"] = {"any": {}}
        case {"function": {"name": name}}:
            configuration["toolChoice"] = {"tool": {"name": name}}
    return configuration


def _alternating(messages: Sequence[ContentBlock], model: str, *, with_tools: bool) -> list[ContentBlock]:
    """Return the turns as Converse wants them: the user first and last, no role twice in a row, and no empty text."""
    turns: list[ContentBlock] = []
    for message in messages:
        role = "assistant" if message.get("role") == "assistant" else "user"
        for part in _parts(message, with_tools):
            if turns and turns[-1]["role"] == role and not _may_follow(turns[-1]["content"][-1], part, model):
                turns.append(_filler("assistant", "(Noted.)") if role == "user" else _filler("user", "(Go on.)"))
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"].append(part)
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, _filler("user", "(The conversation so far.)"))
    return turns if turns[-1]["role"] == "user" else [*turns, _filler("user", "(Go on.)")]


def _may_follow(before: ContentBlock, part: ContentBlock, model: str) -> bool:
    """Whether two parts can share a turn. Some models refuse one that has both words and a tool's call or result."""
    if "toolResult" in before and "toolResult" not in part:
        return False
    # Only where it is needed: a model that is shown pauses before its calls learns to make them.
    return not ("toolUse" in part and "toolUse" not in before and any(maker in model for maker in _CALLS_APART))


def _filler(role: str, text: str) -> ContentBlock:
    return {"role": role, "content": [{"text": text}]}


def _text(text: str) -> list[ContentBlock]:
    return [{"text": text}] if text.strip() else []


def _parts(message: ContentBlock, with_tools: bool) -> Iterator[ContentBlock]:
    """Yield a message's content blocks. A request without tools may not mention any, so earlier calls become text."""
    text = text_of(message)
    if message.get("role") == "tool" and with_tools:
        content = _text(text) or [{"text": "(empty)"}]
        yield {"toolResult": {"toolUseId": _safe(message.get("tool_call_id")), "content": content}}
        return
    yield from _text(text)
    yield from map(_image, attachments(message))
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        use = {"name": _safe(function.get("name")), "input": parsed_arguments(function.get("arguments")) or {}}
        yield {"toolUse": {"toolUseId": _safe(call.get("id")), **use}} if with_tools else {"text": compact(use)}


def _safe(name: object) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", str(name or "_"))[-64:]


def _image(part: ContentBlock) -> ContentBlock:
    if not (found := _IMAGE.fullmatch(str(part.get("image_url", {}).get("url")))) or len(found[2]) % 4:
        message = "Bedrock takes only PNG, JPEG, GIF and WebP images, as data URLs"
        raise InvalidInputError(message, code="model_refused", field="messages")
    return {"image": {"format": found[1], "source": {"bytes": base64.b64decode(found[2])}}}


def _finish_reason(stop_reason: str, *, has_content: bool) -> str:
    """Return OpenAI's word for why the reply ended, or raise if there is no usable reply."""
    if stop_reason in ("malformed_tool_use", "malformed_model_output"):  # Another try may well succeed.
        raise UnavailableError(f"Bedrock's model stopped with {stop_reason}", code="model_unavailable")
    if stop_reason == "model_context_window_exceeded" and not has_content:
        raise InvalidInputError("the request leaves the model no room for a reply", code="context_too_long")
    return _FINISH.get(stop_reason, "stop")


def _unstreamed(answer: ContentBlock) -> Iterator[Delta]:
    parts = answer["output"].get("message", {}).get("content", ())
    has_content = any(part.get("text") or part.get("toolUse") for part in parts)
    finish_reason = _finish_reason(answer["stopReason"], has_content=has_content)
    for place, part in enumerate(parts):
        if use := part.get("toolUse"):
            yield Delta(call=place, call_id=use["toolUseId"], name=use["name"], arguments=json.dumps(use["input"]))
        elif "text" in part:
            yield Delta(part["text"])
    yield Delta(finish_reason=finish_reason, usage=_usage(answer))


def _streamed(events: Iterator[ContentBlock]) -> Iterator[Delta]:
    finished = has_content = False
    for event in events:
        if "contentBlockDelta" in event:
            has_content = True
        match event:
            case {"contentBlockStart": {"contentBlockIndex": place, "start": {"toolUse": use}}}:
                yield Delta(call=place, call_id=use["toolUseId"], name=use["name"])
            case {"contentBlockDelta": {"contentBlockIndex": place, "delta": {"toolUse": {"input": piece}}}}:
                yield Delta(call=place, arguments=piece)
            case {"contentBlockDelta": {"delta": {"text": text}}}:
                yield Delta(text)
            case {"messageStop": {"stopReason": reason}}:
                finished = True
                yield Delta(finish_reason=_finish_reason(reason, has_content=has_content))
            case {"metadata": metadata}:
                yield Delta(usage=_usage(metadata))
    if not finished:
        raise UnavailableError("Bedrock broke its reply off", code="model_unavailable")


def _usage(answer: ContentBlock) -> dict[str, int]:
    names = {"prompt_tokens": "inputTokens", "completion_tokens": "outputTokens", "total_tokens": "totalTokens"}
    return {ours: answer.get("usage", {}).get(theirs, 0) for ours, theirs in names.items()}
