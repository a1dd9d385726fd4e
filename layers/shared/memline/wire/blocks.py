"""Blocks: text that is always in an agent's context."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from memline.domain import limits
from memline.wire.fields import Answer, Content, Count, Id, Request, Text

DEFAULT_LIMIT = 2000


class BlockRequest(Request):
    """What is left out stays as it is."""

    content: Text | None = None
    limit: Annotated[int, Field(ge=1, le=limits.BLOCK_CHARACTERS)] | None = Field(
        None, description=f"In characters; {DEFAULT_LIMIT:,} for a new block."
    )
    description: Id | None = Field(None, description="Tells a model what belongs in it.")
    read_only: bool | None = Field(None, description="Refuses append and replace, and so every agent's edits.")
    expected_version: Count | None = Field(None, description="0 means that there is no such block yet.")


class AppendRequest(Request):
    content: Content = Field(description="Added as a new line.")
    expected_version: Count | None = None


class ReplaceRequest(Request):
    old_content: Content = Field(description="Must occur exactly once.")
    new_content: Text
    expected_version: Count | None = None


class BlockVersion(Answer):
    version: int
    content: str
    updated_at: datetime
    updated_by: str | None = Field(description="The agent that wrote it, if one did.")


class Block(BlockVersion):
    name: str
    limit: int
    description: str | None
    read_only: bool
    created_at: datetime


class BlockPage(Answer):
    blocks: list[Block]
    next: str | None


class BlockHistory(Answer):
    versions: list[BlockVersion] = Field(description="Newest first.")
    next: str | None
