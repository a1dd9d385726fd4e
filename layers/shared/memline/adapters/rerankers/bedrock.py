"""Amazon Bedrock's Rerank API."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from memline.adapters.aws.clients import translated
from memline.domain.errors import UnavailableError

_CERTAIN = 1e-5
"""A relevance is kept at least this far from 0 and 1, which gives odds in the local model's range."""


class BedrockReranker:
    def __init__(self, connect: Callable[[], Any], model: str) -> None:
        self._client, self._model = cache(connect), model

    def judge(self, query: str, texts: Sequence[str]) -> list[float]:
        client = self._client()
        arn = f"arn:{client.meta.partition}:bedrock:{client.meta.region_name}::foundation-model/{self._model}"
        model = {"modelArn": self._model if self._model.startswith("arn:") else arn}
        with translated("Bedrock", "reranker_unavailable"):
            pages = client.get_paginator("rerank").paginate(
                queries=[{"type": "TEXT", "textQuery": {"text": query}}],
                sources=[
                    {"type": "INLINE", "inlineDocumentSource": {"type": "TEXT", "textDocument": {"text": text}}}
                    for text in texts
                ],
                rerankingConfiguration={
                    "type": "BEDROCK_RERANKING_MODEL",
                    "bedrockRerankingConfiguration": {"modelConfiguration": model, "numberOfResults": len(texts)},
                },
            )
            relevance = {result["index"]: result["relevanceScore"] for page in pages for result in page["results"]}
        if relevance.keys() != set(range(len(texts))) or not all(map(math.isfinite, relevance.values())):
            raise UnavailableError("Bedrock did not score every text", code="reranker_unavailable")
        shares = (min(max(relevance[n], _CERTAIN), 1 - _CERTAIN) for n in range(len(texts)))
        return [math.log(share / (1 - share)) for share in shares]
