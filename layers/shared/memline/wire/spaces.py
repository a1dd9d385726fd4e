"""Spaces."""

from datetime import datetime

from pydantic import Field

from memline.wire.fields import Answer


class Stats(Answer):
    memories: int
    pending: int = Field(description="Writes that the index does not show yet.")
    failed: int = Field(description="Memories that could not be embedded.")


class SpaceInfo(Answer):
    name: str
    created_at: datetime
    embedder: str | None = Field(description="The model behind its vectors; `supplied` if the caller did not name it.")
    width: int | None
    supplied: bool = Field(False, description="Whether its callers bring the vectors.")


class SpacePage(Answer):
    spaces: list[SpaceInfo]
    next: str | None


class Receipt(Answer):
    """What an erase removed."""

    space: str
    erased_at: datetime
    memories: int
    threads: int
    files: int
    blocks: int = 0
    agents: int = 0
    documents: int = 0
    was_empty: bool = Field(False, description="Whether the space held nothing at all, as when its name is mistyped.")
