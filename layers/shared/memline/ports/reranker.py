"""A second opinion on the best candidates, from a model that reads the query and a text together."""

from collections.abc import Sequence
from typing import Protocol


class Reranker(Protocol):
    def judge(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return the log-odds that each text answers the query, or raise `UnavailableError`."""
