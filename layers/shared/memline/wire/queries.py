"""Queries and their answers."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from memline.domain import limits
from memline.domain.errors import InvalidInputError
from memline.domain.ranking import Mode
from memline.wire.fields import Answer, Content, Cosine, FilterSource, Request, Share, Vector
from memline.wire.memories import Memory


class Mmr(Request):
    """Maximal marginal relevance: choose k different hits among the best `fetch_k`."""

    fetch_k: Annotated[int, Field(ge=1, le=limits.FETCH_K)] = 20
    lambda_: Share = Field(0.5, alias="lambda", description="1 is relevance alone, 0 is difference alone.")


class QueryRequest(Request):
    text: Content | None = None
    vector: Vector | None = Field(None, description="Used in place of the text's own vector.")
    k: Annotated[int, Field(ge=1, le=limits.K)] = 10
    filter: FilterSource | None = None
    mode: Mode = "hybrid"
    min_similarity: Cosine | None = None
    mmr: Mmr | None = None
    include_vectors: bool = False

    @model_validator(mode="after")
    def _something_to_look_for(self) -> Self:
        if self.text is None and self.vector is None:
            raise InvalidInputError("give text or a vector", field="text")
        if self.text is None and self.mode == "keyword":
            raise InvalidInputError("a keyword query needs text", field="text")
        return self


class Hit(Memory):
    score: float = Field(description="Orders this answer, and means nothing across answers.")
    similarity: float | None = Field(description="The cosine of the best passage, or null without a vector.")


class QueryResult(Answer):
    hits: list[Hit]
    pending: int = Field(description="Writes that the index does not show yet.")
    degraded: list[str] = Field(description="What the answer had to do without; empty when it is whole.")
