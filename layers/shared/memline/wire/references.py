"""Where a message of an agent's thread quotes a memory or an earlier message."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from memline.domain import limits
from memline.domain.errors import InvalidInputError, over_limit
from memline.domain.optional_fields import when_set
from memline.wire.fields import Count, Id, Request, Time


class Reference(Request):
    """It is stored in the place of the text, which is looked up whenever the message is read."""

    place: Literal["results", "text", "alert", "arguments"] = Field(
        description="One of a search's `results`, its `text`, the end of an alert, or a tool call's `content`."
    )
    call_id: Id | None = when_set("The tool call whose arguments hold the text.")
    escaped: bool | None = when_set("Whether those arguments escape all that is not ASCII.")
    memory: Id | None = when_set("The id of the memory that is quoted.")
    arrived_at: Time | None = when_set("Tells that memory from one that is added under its id after a forget.")
    seq: Annotated[int, Field(ge=1, le=2**53)] | None = when_set("The number of the message that is quoted.")
    remembered: bool | None = when_set("Whether it is that message's memory that is quoted.")
    start: Count = Field(description="In characters of the source's text.")
    end: Count
    length: Count = Field(description="Of the source's text, when it was quoted.")
    cut: bool | None = when_set("Whether three dots follow.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.memory is None) == (self.seq is None) or (self.memory is None) != (self.arrived_at is None):
            raise InvalidInputError("must have either `seq`, or `memory` and `arrived_at`")
        if not self.start <= self.end <= self.length:
            raise InvalidInputError("must lie between `start` and `length`", field="end")
        return self


def _fit_a_message(references: list[Reference]) -> list[Reference]:
    if sum(reference.end - reference.start for reference in references) > limits.CONTENT_BYTES:
        raise over_limit("quote more than", limits.CONTENT_BYTES, "characters")
    return references


References = Annotated[list[Reference], Field(max_length=limits.TOOL_CALLS), AfterValidator(_fit_a_message)]
