"""Blocks, and the last versions of each."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memline.domain import limits
from memline.domain.context.chat import fenced
from memline.domain.digest import digest
from memline.domain.errors import ConflictError, NotFoundError, check_expected, over_limit
from memline.domain.time import from_micros
from memline.ports import Ports
from memline.ports.store import (
    ABSENT,
    Check,
    ContentionError,
    Delete,
    Item,
    Key,
    Put,
    Store,
    Write,
    get_one,
    revision_of,
)
from memline.service.cursors import bad_cursor, from_cursor, take_page
from memline.service.storage.codec import Stored
from memline.service.storage.idempotency import Idempotency, Step
from memline.service.storage.keys import Prefix, Scope
from memline.service.storage.spaces import Space, open_space
from memline.service.storage.transactions import read_until_complete
from memline.wire.blocks import (
    DEFAULT_LIMIT,
    AppendRequest,
    Block,
    BlockHistory,
    BlockPage,
    BlockRequest,
    BlockVersion,
    ReplaceRequest,
)
from memline.wire.threads import Deleted


class StoredBlockVersion(Stored):
    version: int
    content: str
    updated_at: datetime
    updated_by: str | None


class StoredBlock(StoredBlockVersion):
    name: str
    limit: int
    description: str | None
    read_only: bool
    created_at: datetime


def _version_key(scope: Scope, name: str, version: int | None) -> Key:
    """Return the key of one version of a block.

    With None, it is the key of the item that keeps a deleted block's last version, so that none is used twice.
    """
    return scope.key(Prefix.BLOCK_VERSION, digest(scope.id, name) + ("" if version is None else f":{version:016}"))


def _versions(store: Store, scope: Scope, name: str, before: int | None = None) -> list[Item]:
    start, end = _version_key(scope, name, 0), _version_key(scope, name, before or 10**16 - 1)
    return list(store.scan(start.partition, after=start.sort, before=end.sort, descending=True))


def no_block(name: str) -> NotFoundError:
    return NotFoundError(f"there is no block {name}", field="block")


class BlockEdit:
    """One attempt to change a block."""

    def __init__(self, ports: Ports, scope: Scope, name: str) -> None:
        self._store, self._scope, self._name, self._now = ports.store, scope, name, from_micros(ports.clock.now())
        key, last = scope.key(Prefix.BLOCK, name), _version_key(scope, name, None)
        items = ports.store.get([key, last])
        self.item, self._last = items.get(key), int(items[last].body) if last in items else 0
        self._last_unchanged = Check(last, revision_of(items.get(last)))
        self._stored = StoredBlock.decode(self.item.body) if self.item else None
        self.old = self._stored.to_api(Block) if self._stored else None
        self.known = bool(self.item or self._last)
        """Whether the block exists, or once did."""

    @property
    def last_version(self) -> int:
        return self.old.version if self.old else self._last

    def put(self, request: BlockRequest) -> tuple[Block, list[Write]]:
        check_expected("expected_version", request.expected_version, self.old.version if self.old else 0)
        blank = {"content": "", "limit": DEFAULT_LIMIT, "description": None, "read_only": False, "updated_by": None}
        new = {"name": self._name, "version": self._last, "created_at": self._now, "updated_at": self._now}
        changes = request.model_dump(exclude={"expected_version"}, exclude_none=True)
        return self._next(self.old or Block.model_validate(blank | new), changes, None)

    def edit(self, request: AppendRequest | ReplaceRequest, by: str | None = None) -> tuple[Block, list[Write]]:
        if (old := self.old) is None:
            raise no_block(self._name)
        check_expected("expected_version", request.expected_version, old.version)
        if old.read_only:
            raise ConflictError(f"the block {old.name} is read-only", code="read_only_block")
        if isinstance(request, AppendRequest):
            content = f"{old.content}\n{request.content}" if old.content else request.content
            return self._next(old, {"content": content}, by)
        if (start := old.content.find(request.old_content)) < 0:
            raise ConflictError("is not in the block", code="no_match", field="old_content")
        if old.content.find(request.old_content, start + 1) >= 0:
            message = "is in the block more than once; quote more of it"
            raise ConflictError(message, code="several_matches", field="old_content")
        return self._next(old, {"content": old.content.replace(request.old_content, request.new_content)}, by)

    def _next(self, old: Block, changes: dict[str, Any], by: str | None) -> tuple[Block, list[Write]]:
        new = old.model_copy(update=changes | {"version": old.version + 1, "updated_at": self._now, "updated_by": by})
        if len(new.content) > new.limit:
            raise over_limit(f"would have {len(new.content):,}, past", new.limit, "characters", field="content")
        writes = self.writes(new)
        if new.version > limits.BLOCK_VERSIONS:
            oldest = get_one(self._store, _version_key(self._scope, self._name, new.version - limits.BLOCK_VERSIONS))
            writes += [Delete(oldest.key, oldest.revision, shred=True)] if oldest else []
        return new, writes

    def writes(self, block: Block) -> list[Write]:
        stored = StoredBlock.from_api(block, updating=self._stored)
        put = Put(self._scope.key(Prefix.BLOCK, self._name), stored.encode(), revision_of(self.item))
        # A block's deletion may be visible before the last version number that it stored, so check that too.
        guard = [] if self.item else [self._last_unchanged]
        return [put, put_version(self._scope, self._name, block), *guard]


def put_version(scope: Scope, name: str, version: BlockVersion) -> Put:
    body = StoredBlockVersion.from_api(version).encode()
    return Put(_version_key(scope, name, version.version), body, ABSENT)


def change_block(
    ports: Ports,
    space: Space,
    name: str,
    request: BlockRequest | AppendRequest | ReplaceRequest,
    idempotency: Idempotency,
) -> Block:
    """Put, append to or edit a block. A retry changes nothing, and returns the block as it is by then."""
    written: list[Block] = []

    def step() -> Step:
        edit = BlockEdit(ports, space.scope, name)
        block, writes = edit.put(request) if isinstance(request, BlockRequest) else edit.edit(request)
        open_space(ports.store, space, lambda current: current.created(idempotency.at))
        written.append(block)
        return writes, {"version": block.version}

    version = idempotency.once(step)["version"]
    if written and written[-1].version == version:
        return written[-1]
    read_until_complete(  # The attempt that made the change may still be committing it.
        lambda: BlockEdit(ports, space.scope, name), lambda edit: edit.last_version >= version
    )
    return get_block(ports, space, name)


def find_blocks(store: Store, scope: Scope, names: Sequence[str]) -> dict[str, Block]:
    """Return the named blocks that exist, in the order of the names."""
    keys = [scope.key(Prefix.BLOCK, name) for name in dict.fromkeys(names)]
    items = store.get(keys) if keys else {}
    return {key.sort: StoredBlock.decode(items[key].body).to_api(Block) for key in keys if key in items}


def get_block(ports: Ports, space: Space, name: str) -> Block:
    if block := find_blocks(ports.store, space.scope, [name]).get(name):
        return block
    raise no_block(name)


def list_blocks(ports: Ports, space: Space, limit: int, cursor: str | None) -> BlockPage:
    items = ports.store.scan(space.scope.partition(Prefix.BLOCK), after=from_cursor("blocks", cursor), page=limit + 1)
    blocks, rest = take_page(
        "blocks", (StoredBlock.decode(item.body).to_api(Block) for item in items), limit, lambda b: b.name
    )
    return BlockPage(blocks=blocks, next=rest)


def block_history(ports: Ports, space: Space, name: str, cursor: str | None) -> BlockHistory:
    get_block(ports, space, name)
    before = from_cursor("history", cursor)
    if before is not None and not (before.isascii() and before.isdigit() and len(before) < 16):
        raise bad_cursor()
    items = _versions(ports.store, space.scope, name, int(before or 0))
    found = (StoredBlockVersion.decode(item.body).to_api(BlockVersion) for item in items)
    versions, rest = take_page("history", found, limits.BLOCK_VERSIONS, lambda version: str(version.version))
    return BlockHistory(versions=versions, next=rest)


def delete_block(ports: Ports, space: Space, name: str, idempotency: Idempotency) -> Deleted:
    """Delete a block and its history, in one transaction."""

    def step() -> Step:
        edit = BlockEdit(ports, space.scope, name)
        if not (edit.item and edit.old):
            return [], {"deleted": False}
        items = [edit.item, *_versions(ports.store, space.scope, name)]
        if _version_key(space.scope, name, edit.old.version) not in (item.key for item in items):
            raise ContentionError  # The commit of the newest version is still landing.
        last = Put(_version_key(space.scope, name, None), str(edit.old.version).encode())
        return [last, *(Delete(item.key, item.revision, shred=True) for item in items)], {"deleted": True}

    return Deleted(**idempotency.once(step))


def shown(block: Block) -> str:
    """Return the block as a model sees it."""
    size = f"{len(block.content)}/{block.limit}"
    return fenced(
        "block", block.content, name=block.name, about=block.description, size=size, read_only=block.read_only
    )
