"""Any server with OpenAI's embeddings API."""

from collections.abc import Sequence

import httpx
import numpy as np

from memline.adapters.embedders.caching import EmbedderSetupError
from memline.domain.errors import ConfigurationError, UnavailableError
from memline.domain.text.passages import split_by_estimate
from memline.domain.vectors import Vectors
from memline.ports.embedder import EmbeddingRefusedError, Purpose

OPENAI_URL = "https://api.openai.com/v1"

_WIDTHS = {"text-embedding-3-small": 1536, "text-embedding-3-large": 3072, "text-embedding-ada-002": 1536}


class OpenAiEmbedder:
    batch = 96
    inline_budget = 96

    def __init__(self, model: str, url: str, api_key: str | None, width: int | None = None) -> None:
        width = width or _WIDTHS.get(model)
        if width is None:
            raise ConfigurationError(f"say how wide the model's vectors are, as in openai:{model}?width=768")
        self.name, self.width = f"{model}-{width}", width
        # Other servers refuse `dimensions`, even the model's own.
        self._request = {"model": model, "encoding_format": "float"} | (
            {"dimensions": width} if width != _WIDTHS.get(model, width) else {}
        )
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(8, connect=2))

    def split(self, text: str) -> list[str]:
        return split_by_estimate(text)

    def readable_share(self, text: str) -> float:
        return 1.0

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        server = f"the embedding server at {self._http.base_url.host}"
        try:
            response = self._http.post("embeddings", json={**self._request, "input": list(passages)})
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"{server} did not answer ({type(error).__name__})", code="embedder_unavailable"
            ) from error
        answered = f"{server} answered {response.status_code}"
        if response.status_code in (400, 413, 422):
            raise EmbeddingRefusedError(f"{answered} for this text")
        if response.status_code in (408, 429) or response.is_server_error:
            raise UnavailableError(answered, code="embedder_unavailable")
        if not response.is_success:
            raise EmbedderSetupError(f"{answered}; check the URL, the model and MEMLINE_EMBEDDER_API_KEY")
        try:
            rows = sorted(response.json()["data"], key=lambda row: row["index"])
            return np.array([row["embedding"] for row in rows], np.float32)
        except (KeyError, TypeError, ValueError) as error:
            raise EmbedderSetupError(f"{answered}, but with no vectors") from error
