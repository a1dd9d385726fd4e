"""A thread as a model's context, and the summary of what does not fit it."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from memline.domain import limits
from memline.domain.values import check_text
from memline.wire.fields import Answer, Content, Count, FilterSource, Name, Request, Text
from memline.wire.recall import Gate

SummaryKind = Literal["model", "extractive", "given"]


class Recall(Request):
    text: Content | None = Field(None, description="The query; by default the newest user message.")
    k: Annotated[int, Field(ge=0, le=limits.K)] | None = Field(
        5, description="The most memories: 0 recalls nothing, and null what fits 1,000 tokens."
    )
    filter: FilterSource | None = None
    other_spaces: Annotated[list[Name], Field(max_length=limits.QUERY_SPACES - 1)] = Field([])
    gate: Gate = Field(True, exclude_if=lambda gate: gate is True)


class ContextRequest(Request):
    budget_tokens: Annotated[int, Field(ge=1, le=limits.CONTEXT_TOKENS)]
    system: Text = ""
    blocks: Annotated[list[Name], Field(max_length=limits.CONTEXT_BLOCKS)] | None = Field(
        None, description="By default, all of the space's."
    )
    recall: Recall = Recall()
    dry_run: bool = Field(False, description="Only look: do not have the paged-out messages summarised.")


class Alert(Answer):
    code: Literal["memory_pressure", "message_cut"]
    detail: str


class Summarised(Answer):
    first_seq: int
    last_seq: int
    kind: SummaryKind


class Summary(Summarised):
    text: str


class SummaryRequest(Request):
    text: Annotated[Text, AfterValidator(lambda text: check_text(text, limits.SUMMARY_BYTES))]
    last_seq: Annotated[Count, Field(ge=1)] = Field(description="It covers the messages from the first to this one.")
    kind: SummaryKind = "given"


class Parts(Answer):
    """The tokens that each part of a context takes."""

    system: int
    blocks: int
    summary: int
    memories: int
    turns: int


class Context(Answer):
    messages: list[dict[str, Any]] = Field(description="OpenAI chat messages: one of the system, then the turns.")
    tokens: int
    alerts: list[Alert]
    budget_tokens: int
    parts: Parts
    first_seq: int = Field(description="The oldest message shown. Those before it are paged out.")
    last_seq: int
    summaries: list[Summarised]
    degraded: list[str] = Field(description="As for a query; `recall` if that failed altogether.")
