"""Titan and Cohere embedding models on Amazon Bedrock."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from botocore.exceptions import ClientError

from memline.adapters.aws.clients import BEDROCK_ACCESS, error_code, translated
from memline.adapters.embedders.caching import EmbedderSetupError
from memline.domain.errors import ConfigurationError
from memline.domain.text.passages import split_by_estimate
from memline.domain.vectors import Vectors
from memline.ports.embedder import EmbeddingRefusedError, Purpose

_WIDTHS = {
    "amazon.titan-embed-text-v2": (1024, 512, 256),
    "cohere.embed-v4": (1536, 1024, 512, 256),
    "cohere.embed-english-v3": (1024,),
    "cohere.embed-multilingual-v3": (1024,),
}
"""Each family's widths, its default first."""


class BedrockEmbedder:
    def __init__(self, client: Any, model: str, width: int | None = None, family: str | None = None) -> None:
        """`family` says what is behind an ARN that does not name its model, such as an application's profile."""
        named = family or model
        family = next((known for known in _WIDTHS if known in named), None)
        if family is None:
            raise ConfigurationError(
                f"the Bedrock model must be one of {', '.join(_WIDTHS)}, not {named}; "
                "for an ARN that does not name its model, add the option family"
            )
        self._client, self._model, self._family = client, model, family
        self.width = width or _WIDTHS[family][0]
        if self.width not in _WIDTHS[family]:
            raise ConfigurationError(f"{family} has the widths {', '.join(map(str, _WIDTHS[family]))}, not {width}")
        self.name = f"{family}-{self.width}"
        # Titan takes one text a call, and its quota counts calls.
        self.batch, self.inline_budget = (1, 8) if family.startswith("amazon") else (96, 96)

    def split(self, text: str) -> list[str]:
        return split_by_estimate(text)

    def readable_share(self, text: str) -> float:
        return 1.0

    def word_vectors(self, passage: str, purpose: Purpose) -> None:
        return None

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        with translated("Bedrock", "embedder_unavailable"):
            try:
                body = json.dumps(self._request(passages, purpose))
                data = self._client.invoke_model(modelId=self._model, body=body, contentType="application/json")[
                    "body"
                ].read()
            except ClientError as error:
                if error_code(error) == "ValidationException":
                    raise EmbeddingRefusedError(f"Bedrock refused the text or the model id {self._model}") from error
                if error_code(error) in ("AccessDeniedException", "ResourceNotFoundException"):
                    message = f"Bedrock answered {error_code(error)} for {self._model}; {BEDROCK_ACCESS}"
                    raise EmbedderSetupError(message) from error
                raise
        try:
            answer = json.loads(data)
            rows = [answer["embedding"]] if "embedding" in answer else answer["embeddings"]
            return np.array(rows["float"] if isinstance(rows, dict) else rows, np.float32)
        except (KeyError, TypeError, ValueError) as error:
            raise EmbedderSetupError(f"Bedrock's answer for {self._model} holds no vectors") from error

    def _request(self, passages: Sequence[str], purpose: Purpose) -> dict[str, Any]:
        if self._family.startswith("amazon"):
            (text,) = passages
            return {"inputText": text, "dimensions": self.width, "normalize": True}
        request = {"texts": list(passages), "input_type": "search_query" if purpose == "query" else "search_document"}
        if self._family.endswith("v3"):
            return {**request, "truncate": "END"}
        return {**request, "truncate": "RIGHT", "output_dimension": self.width, "embedding_types": ["float"]}
