"""Blocks."""

from memline.api.routing import SPACE, Call, CursorParameter, Limit, PathName, Routes
from memline.service.contexts import blocks
from memline.wire.blocks import AppendRequest, Block, BlockHistory, BlockPage, BlockRequest, ReplaceRequest
from memline.wire.threads import Deleted

BLOCK = f"{SPACE}/blocks/<block>"

routes = Routes("blocks")


@routes("GET", f"{SPACE}/blocks")
def list_blocks(call: Call, space: PathName, limit: Limit = 100, cursor: CursorParameter = None) -> BlockPage:
    """List blocks by name"""
    return blocks.list_blocks(call.ports, call.space(space), limit, cursor)


@routes("GET", BLOCK)
def get_block(call: Call, space: PathName, block: PathName) -> Block:
    """Read a block"""
    return blocks.get_block(call.ports, call.space(space), block)


@routes("PUT", BLOCK, writes=True)
def put_block(call: Call, space: PathName, block: PathName, body: BlockRequest) -> Block:
    """Create or change a block, even a read-only one"""
    return blocks.change_block(call.ports, call.space(space), block, body, call.idempotency(body))


@routes("POST", f"{BLOCK}/append", writes=True)
def append_to_block(call: Call, space: PathName, block: PathName, body: AppendRequest) -> Block:
    """Add a line to a block"""
    return blocks.change_block(call.ports, call.space(space), block, body, call.idempotency(body))


@routes("POST", f"{BLOCK}/replace", writes=True)
def replace_in_block(call: Call, space: PathName, block: PathName, body: ReplaceRequest) -> Block:
    """Replace an exact part of a block"""
    return blocks.change_block(call.ports, call.space(space), block, body, call.idempotency(body))


@routes("GET", f"{BLOCK}/history")
def block_history(call: Call, space: PathName, block: PathName, cursor: CursorParameter = None) -> BlockHistory:
    """Read a block's last 50 versions"""
    return blocks.block_history(call.ports, call.space(space), block, cursor)


@routes("DELETE", BLOCK, writes=True)
def delete_block(call: Call, space: PathName, block: PathName) -> Deleted:
    """Delete a block and its history"""
    return blocks.delete_block(call.ports, call.space(space), block, call.idempotency())
