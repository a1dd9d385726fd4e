"""A chat model. Requests are in OpenAI's shape, which each adapter translates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from memline.domain.errors import InvalidInputError, MemlineError, NotFoundError, UnavailableError


@dataclass(frozen=True)
class ChatRequest:
    messages: Sequence[Mapping[str, Any]]
    tools: Sequence[Mapping[str, Any]] = ()
    model: str | None = None
    """Another model of the same provider, to use in place of the configured one."""
    max_tokens: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of OpenAI's request, such as `temperature`."""
    stream: bool = False
    json_schema: Mapping[str, Any] | None = None
    """The shape that the provider should hold the reply's text to."""


@dataclass(frozen=True)
class Delta:
    """A piece of a reply. A model that does not stream gives a few large ones."""

    text: str = ""
    call: int | None = None
    """The index of the tool call that `call_id`, `name` and `arguments` belong to."""
    call_id: str | None = None
    name: str | None = None
    arguments: str = ""
    finish_reason: str | None = None
    usage: Mapping[str, Any] | None = None


class ChatModel(Protocol):
    name: str

    def reply(self, request: ChatRequest) -> Iterator[Delta]:
        """Yield the reply in parts. An error from `model_failure` may be raised at any point."""


class ModelSetupError(UnavailableError):
    """Trying again does not help until the operator has changed something."""

    default_code = "model_misconfigured"


def model_failure(provider: str, status: int, reason: str = "") -> MemlineError:
    """Return the error for a provider's HTTP status.

    The provider's `reason` can quote a user's text, so it stays out of the message, which is logged.
    """
    answered = f"{provider} answered {status}"
    if status in (408, 409, 429) or status >= 500:
        return UnavailableError(answered, code="model_unavailable")
    if status == 404:
        return NotFoundError(f"{answered}; check the model's name and the URL", code="model_not_found")
    if status in (400, 413, 422):
        too_long = status == 413 or any(words in reason.lower() for words in ("context", "too long", "too many tokens"))
        code = "context_too_long" if too_long else "model_refused"
        return InvalidInputError(f"{answered} to this request", code=code, reason=reason[:1000])
    return ModelSetupError(f"{answered}; check MEMLINE_CHAT_MODEL and the key or role that goes with it")
