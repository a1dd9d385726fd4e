"""Turns MEMLINE_RERANKER into a reranker."""

from memline.domain.errors import ConfigurationError
from memline.ports.reranker import Reranker
from memline.settings import Settings
from memline.wiring.embedders import model_threads

LOCAL = "local"
NONE = "none"


def build_reranker(settings: Settings, *, default: str) -> Reranker | None:
    """Return the configured reranker, or None. Nothing is loaded until a query asks for it."""
    setting = settings.optional("MEMLINE_RERANKER") or default
    kind, _, model = setting.partition(":")
    if setting == NONE:
        return None
    if kind == LOCAL:
        from memline.adapters.rerankers.local import LocalReranker

        return LocalReranker(model or None, model_threads(settings))
    if kind == "bedrock" and model:
        from memline.adapters.aws.clients import aws_client
        from memline.adapters.rerankers.bedrock import BedrockReranker

        return BedrockReranker(lambda: aws_client("bedrock-agent-runtime", read_timeout=8, attempts=1), model)
    raise ConfigurationError(f"MEMLINE_RERANKER must be local, local:FOLDER, bedrock:MODEL or none, not {setting!r}")
