"""A thread as portable JSON. The API sends it in pages, and a saved snapshot is a single page."""

from typing import Annotated, Any, Final, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from memline.domain.digest import full_digest
from memline.domain.errors import InvalidInputError
from memline.domain.optional_fields import when_set
from memline.domain.values import canonical
from memline.wire.fields import Count, Cursor, Metadata, Name, Request, Time
from memline.wire.references import References
from memline.wire.threads import Message, State

KIND: Final = "memline.thread"
VERSION: Final = 2
"""Version 2 added `references` and `metadata`.

A snapshot without any is written as version 1, which every release reads.
"""


class SnapshotMessage(Request):
    seq: Count
    message: Message
    format: Name
    occurred_at: Time
    remember: bool = Field(description="Whether its text is a memory.")
    metadata: Metadata | None = when_set("The metadata of that memory.")
    references: References | None = when_set("What it quotes. A restore stores these, and not the quoted text.")


def _damaged(what: str, field: str) -> InvalidInputError:
    return InvalidInputError(f"the snapshot is damaged: {what}", code="damaged_snapshot", field=field)


class Snapshot(Request):
    kind: Literal["memline.thread"]
    version: Annotated[Literal[1, 2], BeforeValidator(lambda value: None if isinstance(value, bool) else value)]
    thread: Name = Field(description="Where it was taken. It can be put into any thread.")
    last_seq: Count = Field(description="Of the whole thread.")
    expires_at: Time | None
    messages: Annotated[list[SnapshotMessage], Field(fail_fast=True)]
    has_state: bool
    state: State = Field(description="On the last page only.")
    upload: Name | None = when_set("The same on every page of a snapshot that has several.")
    next: Cursor | None
    checksum: str = Field(description="Of this page.")

    @model_validator(mode="before")
    @classmethod
    def _known_version(cls, page: Any) -> Any:
        """Check the version first, because a newer snapshot may also have fields that this version does not know."""
        if isinstance(page, dict) and isinstance(found := page.get("version"), int) and found > VERSION:
            message = f"the snapshot has format {found}, and this Memline reads up to {VERSION}; upgrade Memline"
            raise InvalidInputError(message, code="newer_snapshot", field="version", limit=VERSION)
        return page

    @model_validator(mode="after")
    def _intact(self) -> Self:
        if self.checksum != self._checksum():
            raise _damaged("its content does not match its checksum", "checksum")
        end = self.offset + len(self.messages)
        if [message.seq for message in self.messages] != list(range(self.offset + 1, end + 1)) or self.offset < 0:
            raise _damaged("its messages are not numbered one by one", "messages")
        alone = self.offset == 0 and self.next is None
        if end > self.last_seq or (self.next is None and end != self.last_seq) or not (alone or self.upload):
            raise _damaged("some of its messages are missing", "messages")
        return self

    @property
    def offset(self) -> int:
        """How many messages earlier pages hold."""
        return self.messages[0].seq - 1 if self.messages else self.last_seq

    def sealed(self, **changes: Any) -> "Snapshot":
        """Return a changed page with the checksum that fits it."""
        page = self.model_copy(update=changes)
        page.version = VERSION if any(message.references or message.metadata for message in page.messages) else 1
        page.checksum = page._checksum()
        return page

    def _checksum(self) -> str:
        # Over values, not bytes, so that a tool may indent the JSON or sort its keys.
        return full_digest(canonical(self.model_dump(mode="json", exclude={"checksum"})))
