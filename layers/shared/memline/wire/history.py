"""A memory's history."""

from pydantic import Field

from memline.domain.memory import Memory
from memline.domain.optional_fields import when_set
from memline.wire.fields import Answer, Cursor, Id, Request


class HistoryRequest(Request):
    id: Id
    cursor: Cursor | None = None


class MemoryHistory(Answer):
    """A memory and those that it is directly linked to."""

    memory: Memory
    sources: list[Memory] = Field(description="The turns that it was made from, if it is a fact.")
    facts: list[Memory] = Field(description="The facts that were made from it, if it is a turn.")
    supersedes: list[Memory] = Field(description="The memories that it has outdated.")
    superseded_by: list[Memory] = Field(description="The memories that have outdated it.")
    remaining: list[str] | None = when_set("The ids of linked memories that did not fit this answer.")
    next: str | None = Field(description="Set while more of the space must be searched for `superseded_by`.")
