"""A mark says that the index does not show a write yet. It commits with the write, and the indexer clears it."""

from pydantic import BaseModel

from memline.ports.store import Key, Put
from memline.service.storage.keys import Kind, Scope, sortable
from memline.service.storage.spaces import Space


class Mark(BaseModel):
    scope: Scope
    width: int
    attempts: int = 0


def mark_key(scope: Scope, ref: str, serial: int) -> Key:
    """Every write has its own mark, so clearing one can never hide a later write."""
    return scope.key(Kind.MARK, f"{sortable(serial)}:{ref}")


def marked_ref(key: Key) -> str:
    return key.sort.partition(":")[2]


def marked_at(key: Key) -> int:
    """Return when the write was made, which is what its serial is."""
    return int(key.sort.partition(":")[0]) - int(sortable(0))


def put_mark(space: Space, ref: str, serial: int, now: int) -> Put:
    scope = space.scope
    return Put(mark_key(scope, ref, serial), Mark(scope=scope, width=space.width).model_dump_json().encode(), due=now)
