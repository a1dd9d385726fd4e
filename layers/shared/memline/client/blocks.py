"""Operations on blocks."""

from memline.client.calls import Plan, ask, drain, given, space_path, write_key
from memline.wire.blocks import (
    AppendRequest,
    Block,
    BlockHistory,
    BlockPage,
    BlockRequest,
    BlockVersion,
    ReplaceRequest,
)
from memline.wire.fields import check_name
from memline.wire.problems import validate
from memline.wire.threads import Deleted


def block_path(space: str, block: str, rest: str = "") -> str:
    return space_path(space, f"/blocks/{check_name(block, 'block')}{rest}")


def put(
    space: str,
    block: str,
    content: str | None = None,
    *,
    limit: int | None = None,
    description: str | None = None,
    read_only: bool | None = None,
    expected_version: int | None = None,
    idempotency_key: str | None = None,
) -> Plan[Block]:
    """Create a block, or change what is given of it. This also works on a read-only one."""
    options = given(limit=limit, description=description, read_only=read_only, expected_version=expected_version)
    request = validate(BlockRequest, given(content=content, **options))
    return (yield from ask(Block, "PUT", block_path(space, block), request, once=write_key(idempotency_key)))


def append(
    space: str, block: str, content: str, *, expected_version: int | None = None, idempotency_key: str | None = None
) -> Plan[Block]:
    """Add a line."""
    request = validate(AppendRequest, {"content": content, "expected_version": expected_version})
    return (
        yield from ask(Block, "POST", block_path(space, block, "/append"), request, once=write_key(idempotency_key))
    )


def replace(
    space: str,
    block: str,
    old_content: str,
    new_content: str,
    *,
    expected_version: int | None = None,
    idempotency_key: str | None = None,
) -> Plan[Block]:
    """Replace a text that occurs exactly once."""
    change = {"old_content": old_content, "new_content": new_content, "expected_version": expected_version}
    path = block_path(space, block, "/replace")
    return (yield from ask(Block, "POST", path, validate(ReplaceRequest, change), once=write_key(idempotency_key)))


def get(space: str, block: str) -> Plan[Block]:
    """Return a block, or raise `NotFoundError`."""
    return (yield from ask(Block, "GET", block_path(space, block)))


def history(space: str, block: str) -> Plan[list[BlockVersion]]:
    """Return the last 50 versions, newest first."""
    pages = yield from drain(BlockHistory, block_path(space, block, "/history"))
    return [version for page in pages for version in page.versions]


def list_blocks(space: str) -> Plan[list[Block]]:
    """Return a space's blocks, by name."""
    return [block for page in (yield from drain(BlockPage, space_path(space, "/blocks"))) for block in page.blocks]


def delete(space: str, block: str, *, idempotency_key: str | None = None) -> Plan[bool]:
    """Delete a block with its history, and return whether it existed."""
    return (yield from ask(Deleted, "DELETE", block_path(space, block), once=write_key(idempotency_key))).deleted
