"""Text to vectors."""

from collections.abc import Sequence
from typing import Literal, Protocol

from memline.domain.errors import InvalidInputError
from memline.domain.vectors import Vectors

Purpose = Literal["passage", "query"]


class EmbeddingRefusedError(InvalidInputError):
    """The model works, but not for this text. A model that does not work raises `UnavailableError`."""

    default_code = "embedding_refused"


class Embedder(Protocol):
    name: str
    """Equal names promise comparable vectors."""
    width: int
    batch: int
    """How many passages one call to the model takes."""
    inline_budget: int
    """How many passages a request may embed while its caller waits."""

    def split(self, text: str) -> list[str]:
        """Return passages that each fit the model."""

    def readable_share(self, text: str) -> float:
        """Return the share of the text's characters that the model has tokens for, or 1 where that cannot be known."""

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        """Return a row for each passage. A row does not depend on the others."""
