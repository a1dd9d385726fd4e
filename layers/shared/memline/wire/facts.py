"""Facts that a chat model writes: a space's settings, and how the work stands."""

from typing import Annotated

from pydantic import AfterValidator, Field

from memline.domain import limits
from memline.domain.values import check_text
from memline.wire.fields import Answer, Request, Text

_Instructions = Annotated[Text, AfterValidator(lambda text: check_text(text, limits.FACT_INSTRUCTION_BYTES))]


class FactSettingsRequest(Request):
    enabled: bool
    instructions: _Instructions | None = Field(
        None, description="What the model should keep. Left out, they stay as they are; an empty text removes them."
    )


class FactStatus(Answer):
    enabled: bool
    instructions: str | None
    pending: int = Field(description="Turns that wait for the model.")
    failed: int = Field(description="Turns on which the model gave no usable answer.")
    backfilling: bool = Field(description="Whether earlier turns are still being queued.")
    waiting_for: str | None = Field(description="Why the work is held up, such as an outage of the model.")
