"""Any server with OpenAI's chat completions API, such as llama.cpp, Ollama or vLLM."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import httpx

from memline.adapters.embedders.openai import OPENAI_URL
from memline.domain.context.chat import text_of
from memline.domain.errors import MemlineError, UnavailableError
from memline.ports.chat import ChatRequest, Delta, ModelSetupError, model_failure
from memline.wire.sse import EventReader

_FINISH_REASONS = ("stop", "length", "tool_calls", "content_filter")
_USAGE = ("prompt_tokens", "completion_tokens", "total_tokens")


class OpenAiChat:
    def __init__(self, model: str, url: str, api_key: str | None, *, streams: bool, timeout: float) -> None:
        self.name, self._streams, self._timeout = model, streams, timeout
        # OpenAI's newer models refuse the older name, and many other servers know only that.
        self._limit = "max_completion_tokens" if url == OPENAI_URL else "max_tokens"
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(timeout, connect=3))
        self._server = f"the chat model at {self._http.base_url.host}"

    def reply(self, request: ChatRequest) -> Iterator[Delta]:
        give_up = time.monotonic() + self._timeout

        def in_time(chunks: Iterator[bytes]) -> Iterator[bytes]:
            """Enforce the timeout on the entire reply. httpx's own starts again with every byte."""
            for chunk in chunks:
                if time.monotonic() > give_up:
                    raise httpx.ReadTimeout("the reply took too long")
                yield chunk

        try:
            with self._http.stream("POST", "chat/completions", json=self._body(request)) as response:
                chunks = in_time(response.iter_bytes())
                if not response.is_success:
                    raise model_failure(self._server, response.status_code, _reason(b"".join(chunks)))
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    yield from self._streamed(chunks)
                else:
                    yield from _unstreamed(json.loads(b"".join(chunks)))
        except httpx.HTTPError as error:
            message = f"{self._server} did not answer ({type(error).__name__})"
            raise UnavailableError(message, code="model_unavailable") from error
        except MemlineError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise ModelSetupError(f"{self._server} answered with no chat completion; check the URL") from error

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        body = {**request.options, "model": request.model or self.name, "messages": list(request.messages)}
        if request.tools:
            body["tools"] = list(request.tools)
        if request.json_schema:
            schema = {"name": "answer", "strict": True, "schema": request.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.max_tokens:
            body[self._limit] = request.max_tokens
        if request.stream and self._streams:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body

    def _streamed(self, chunks: Iterator[bytes]) -> Iterator[Delta]:
        reader, calls, finished = EventReader(), _Calls(), False
        for data in (data for chunk in chunks for data in reader.feed(chunk)):
            if data == "[DONE]":
                return
            if (chunk := json.loads(data)).get("error"):
                raise UnavailableError(f"{self._server} failed in the middle of its reply", code="model_unavailable")
            choice = (chunk.get("choices") or [{}])[0]
            for delta in _deltas(chunk, choice, choice.get("delta") or {}, calls.place):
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


class _Calls:
    """Tells a stream's tool calls apart. Some servers give them no index, or all the same one."""

    def __init__(self) -> None:
        self._open: dict[object, tuple[int, object]] = {}
        self._count = 0

    def place(self, piece: dict[str, Any]) -> int:
        index, call_id, named = piece.get("index"), piece.get("id"), (piece.get("function") or {}).get("name")
        known = self._open.get(index)
        if known is None or (named and (call_id != known[1] if call_id else index is None)):
            known, self._count = (self._count, call_id), self._count + 1
            self._open[index] = known
        return known[0]


def _unstreamed(answer: dict[str, Any]) -> Iterator[Delta]:
    choice, places = answer["choices"][0], count()
    return _deltas(answer, choice, choice["message"], lambda _: next(places))


def _deltas(
    answer: dict[str, Any], choice: dict[str, Any], message: dict[str, Any], place: Callable[[dict[str, Any]], int]
) -> Iterator[Delta]:
    if text := message.get("content") or message.get("refusal"):
        yield Delta(text_of({"content": text}))
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        yield Delta(
            call=place(call),
            call_id=str(call.get("id") or "") or None,
            name=str(function.get("name") or "") or None,
            arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
        )
    if reason := choice.get("finish_reason"):
        yield Delta(finish_reason=reason if reason in _FINISH_REASONS else "stop")
    if isinstance(usage := answer.get("usage"), dict):
        yield Delta(usage={name: usage[name] for name in _USAGE if type(usage.get(name)) is int} or None)
