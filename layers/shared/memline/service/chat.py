"""Asks the chat model, and puts its reply together."""

import random
import re
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from memline.domain import limits
from memline.domain.context.chat import Chat, tool_call
from memline.domain.errors import InvalidInputError, UnavailableError, no_chat_model
from memline.ports import Ports
from memline.ports.chat import ChatModel, ChatRequest, Delta, ModelSetupError

_ATTEMPTS = 3
_RETRY_WITHIN_SECONDS = 10
_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


def chat_model(ports: Ports) -> ChatModel:
    """Return the chat model, or raise an error that says how to set one."""
    if ports.chat is None:
        raise no_chat_model()
    return ports.chat


@dataclass
class ReplyCall:
    id: str
    name: str = ""
    arguments: str = ""


@dataclass
class Reply:
    """A model's reply, built up from its deltas."""

    text: str = ""
    calls: dict[int, ReplyCall] = field(default_factory=dict)
    finish_reason: str | None = None
    usage: Mapping[str, Any] | None = None

    def add(self, delta: Delta) -> Delta:
        """Add a delta to the reply, and return it cleaned: calls counted from 0, valid ids, and no lone surrogates."""
        delta = replace(
            delta, text=_without_surrogates(delta.text), name=delta.name and _without_surrogates(delta.name)[:256]
        )
        self.text += delta.text
        self.finish_reason, self.usage = delta.finish_reason or self.finish_reason, delta.usage or self.usage
        if delta.call is not None:
            is_new = delta.call not in self.calls
            call = self.calls[delta.call] = ReplyCall(self._new_id(delta.call_id)) if is_new else self.calls[delta.call]
            call.name, call.arguments = (
                call.name or delta.name or "",
                call.arguments + _without_surrogates(delta.arguments),
            )
            place, call_id = list(self.calls).index(delta.call), call.id if is_new else None
            delta = replace(delta, call=place, call_id=call_id, arguments=_without_surrogates(delta.arguments))
        size = len(self.text) + sum(len(call.arguments) for call in self.calls.values())
        if size > limits.CONTENT_BYTES // 4 or len(self.calls) > limits.TOOL_CALLS:
            raise InvalidInputError("the model's reply is too long, or has too many tool calls", code="model_refused")
        return delta

    def _new_id(self, given: str | None) -> str:
        usable = given and _CALL_ID.fullmatch(given) and all(call.id != given for call in self.calls.values())
        return given if given and usable else secrets.token_hex(5)[:9]  # Mistral's models take nine characters only.

    def message(self) -> Chat:
        if calls := [tool_call(call.id, call.name, call.arguments) for call in self.calls.values()]:
            return {"role": "assistant", "content": self.text or None, "tool_calls": calls}
        return {"role": "assistant", "content": self.text}


def _without_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def complete(ports: Ports, request: ChatRequest, on_delta: Callable[[Reply, Delta], None] | None = None) -> Reply:
    """A quick failure is tried again, unless part of the reply has been passed on."""
    model, started = chat_model(ports), time.monotonic()
    for attempt in range(1, _ATTEMPTS + 1):
        reply = Reply()
        try:
            for delta in map(reply.add, model.reply(request)):
                if on_delta:
                    on_delta(reply, delta)
            break
        except UnavailableError as error:
            passed_on = on_delta and (reply.text or reply.calls)
            late = time.monotonic() - started > _RETRY_WITHIN_SECONDS
            if attempt == _ATTEMPTS or passed_on or late or isinstance(error, ModelSetupError):
                raise
            time.sleep(random.uniform(0.1, 0.2) * 2**attempt)
    return reply
