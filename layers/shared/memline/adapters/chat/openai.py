"""Any server with OpenAI's chat completions API, such as llama.cpp, Ollama or vLLM."""

import json
from collections.abc import Iterator
from typing import Any

import httpx

from memline.adapters.embedders.openai import OPENAI_URL
from memline.domain.chat import text_of
from memline.domain.errors import UnavailableError
from memline.ports.chat import ChatRequest, Delta, ModelSetupError, model_failure
from memline.wire.sse import EventReader


class OpenAiChat:
    def __init__(self, model: str, url: str, api_key: str | None, *, streams: bool, timeout: float) -> None:
        self.name, self._streams = model, streams
        # OpenAI's newer models refuse the older name, and many other servers know only that.
        self._limit = "max_completion_tokens" if url == OPENAI_URL else "max_tokens"
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(timeout, connect=3))
        self._server = f"the chat model at {self._http.base_url.host}"

    def reply(self, request: ChatRequest) -> Iterator[Delta]:
        try:
            with self._http.stream("POST", "chat/completions", json=self._body(request)) as response:
                if not response.is_success:
                    raise model_failure(self._server, response.status_code, _reason(response.read()))
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    yield from self._streamed(response)
                else:
                    yield from _deltas(json.loads(response.read()), "message")
        except httpx.HTTPError as error:
            message = f"{self._server} did not answer ({type(error).__name__})"
            raise UnavailableError(message, code="model_unavailable") from error
        except (AttributeError, LookupError, TypeError, json.JSONDecodeError, UnicodeError) as error:
            raise ModelSetupError(f"{self._server} answered with no chat completion; check the URL") from error

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        body = {**request.options, "model": request.model or self.name, "messages": list(request.messages)}
        if request.tools:
            body["tools"] = list(request.tools)
        if request.max_tokens:
            body[self._limit] = request.max_tokens
        if request.stream and self._streams:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body

    def _streamed(self, response: httpx.Response) -> Iterator[Delta]:
        reader, finished = EventReader(), False
        for data in (data for chunk in response.iter_bytes() for data in reader.feed(chunk)):
            if data == "[DONE]":
                return
            if (chunk := json.loads(data)).get("error"):
                raise UnavailableError(f"{self._server} failed in the middle of its reply", code="model_unavailable")
            for delta in _deltas(chunk, "delta"):
                finished = finished or bool(delta.finish_reason)
                yield delta
        if not finished:
            raise UnavailableError(f"{self._server} broke its reply off", code="model_unavailable")


def _reason(body: bytes) -> str:
    try:
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error).encode(errors="replace").decode()
    except (LookupError, TypeError, ValueError):
        return body.decode(errors="replace")


def _deltas(answer: dict[str, Any], part: str) -> Iterator[Delta]:
    choice = (answer["choices"] if part == "message" else answer.get("choices") or [{}])[0]
    message = choice.get(part) or {}
    if text := message.get("content") or message.get("refusal"):
        yield Delta(text_of({"content": text}))
    for place, call in enumerate(message.get("tool_calls") or ()):
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        yield Delta(
            call=int(call.get("index", place)) if part == "delta" else place,
            call_id=call.get("id") and str(call["id"]),
            name=function.get("name") and str(function["name"]),
            arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
        )
    if choice.get("finish_reason") or answer.get("usage"):
        yield Delta(finish_reason=choice.get("finish_reason"), usage=answer.get("usage"))
