"""Builds the chat model from its setting."""

from urllib.parse import parse_qsl

from memline.domain.errors import ConfigurationError
from memline.ports.chat import ChatModel
from memline.settings import Settings, positive, truth

_OPTIONS = {"openai": ("url", "stream", "timeout"), "bedrock": ("stream", "timeout")}
_TIMEOUT_SECONDS = "100"


def build_chat_model(settings: Settings, setting: str | None = None) -> ChatModel | None:
    """Read a setting such as `openai:qwen3?url=http://127.0.0.1:11434/v1`, by default MEMLINE_CHAT_MODEL."""
    setting = setting or settings.optional("MEMLINE_CHAT_MODEL") or "none"
    if setting == "none":
        return None
    head, _, query = setting.partition("?")
    (kind, _, model), options = head.partition(":"), dict(parse_qsl(query, keep_blank_values=True))
    if kind not in _OPTIONS or not model:
        raise ConfigurationError(f"the chat model must be openai:MODEL, bedrock:MODEL or none, not {head!r}")
    for name in options.keys() - _OPTIONS[kind]:
        raise ConfigurationError(f"the chat model {kind} has no option {name!r}; it has: {', '.join(_OPTIONS[kind])}")
    streams = truth(options.get("stream", "true"), "the chat model's stream")
    timeout = positive(options.get("timeout", _TIMEOUT_SECONDS), "the chat model's timeout")
    if kind == "bedrock":
        from memline.adapters.aws.clients import aws_client
        from memline.adapters.chat.bedrock import BedrockChat

        return BedrockChat(
            lambda: aws_client("bedrock-runtime", read_timeout=timeout, attempts=1), model, streams=streams
        )

    from memline.adapters.chat.openai import OpenAiChat
    from memline.adapters.embedders.openai import OPENAI_URL

    url = options.get("url", OPENAI_URL)
    if not url.startswith(("http://", "https://")):
        raise ConfigurationError("the chat model's url must start with http:// or https://")
    # OpenAI's key goes to OpenAI only.
    key = settings.optional("MEMLINE_CHAT_API_KEY") or (
        settings.optional("OPENAI_API_KEY") if url == OPENAI_URL else None
    )
    return OpenAiChat(model, url, key, streams=streams, timeout=timeout)
