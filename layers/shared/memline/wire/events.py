"""Queued work and its status."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from memline.wire.agents import AgentInput
from memline.wire.documents import DocumentRequest
from memline.wire.fields import Answer, Name, Request, Time
from memline.wire.memories import AddRequest, ForgetRequest
from memline.wire.queries import QueryRequest


class Envelope(Request):
    space: Name
    event_id: Name | None = Field(None, description="The same id acts once, however often it is sent.")
    sent_at: Time | None = Field(None, description="When it happened, if that was before it was sent.")


class AddEvent(AddRequest, Envelope):
    type: Literal["add"]


class QueryEvent(QueryRequest, Envelope):
    type: Literal["query"]


class ForgetEvent(ForgetRequest, Envelope):
    type: Literal["forget"]


class DocumentEvent(DocumentRequest, Envelope):
    type: Literal["document"]
    document: Name


class AgentEvent(Envelope):
    type: Literal["agent"]
    agent: Name
    input: AgentInput


AnyEvent = AddEvent | QueryEvent | ForgetEvent | DocumentEvent | AgentEvent
Event = Annotated[AnyEvent, Field(discriminator="type")]


@cache
def event_adapter() -> TypeAdapter[AnyEvent]:
    """Built on first use, because it builds the models of every kind of event."""
    return TypeAdapter(Event)


class Accepted(Answer):
    event_id: str


class EventStatus(Answer):
    event_id: str
    type: str | None
    space: str | None
    status: Literal["queued", "done", "failed"]
    result: dict[str, Any] | None = Field(description="What the same call would answer over HTTP.")
    error: dict[str, Any] | None = Field(description="A problem document.")


class EventPage(Answer):
    events: list[EventStatus]
    next: str | None
