"""How a write that is larger than one request stays all or nothing."""

from pydantic import Field

from memline.wire.fields import Count, Name, Request


class Upload(Request):
    """One part of a write. Parts are sent in order and stay invisible; the last makes all of them count at once."""

    id: Name = Field(description="Chosen at random by the sender, and the same in every part.")
    offset: Count = Field(description="How many messages or bytes the earlier parts held.")
    last: bool
