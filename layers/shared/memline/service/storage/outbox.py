"""A mark says that the index does not show a write yet. It commits with the write, and the indexer clears it."""

from memline.ports.store import Key, Put
from memline.service.storage.codec import Stored
from memline.service.storage.keys import Prefix, Scope, sortable
from memline.service.storage.spaces import Space


class OutboxEntry(Stored):
    scope: Scope
    width: int
    attempts: int = 0


def outbox_key(scope: Scope, ref: str, sequence_number: int) -> Key:
    """Every write has its own mark, so clearing one can never hide a later write."""
    return scope.key(Prefix.OUTBOX, f"{sortable(sequence_number)}:{ref}")


def outbox_ref(key: Key) -> str:
    return key.sort.partition(":")[2]


def written_at(key: Key) -> int:
    """Return when the write was made, which is what its serial is."""
    return int(key.sort.partition(":")[0]) - int(sortable(0))


def put_outbox_entry(space: Space, ref: str, sequence_number: int, now: int) -> Put:
    scope = space.scope
    return Put(
        outbox_key(scope, ref, sequence_number),
        OutboxEntry(scope=scope, width=space.width).encode(),
        scheduled_at=now,
    )
