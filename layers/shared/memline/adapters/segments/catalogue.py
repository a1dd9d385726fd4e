"""What is known of the segment index as a whole: its partitions, which of them are damaged, and its latest rebuild."""

from collections.abc import Iterator

from memline.ports.store import Delete, Key, Put, Store
from memline.service.storage.codec import StoredWithRevision
from memline.service.storage.keys import Prefix, partition

_PARTITIONS = partition(Prefix.DEPLOYMENT, "index partitions")
_DAMAGED = partition(Prefix.DEPLOYMENT, "damaged index partitions")

LATEST_REBUILD = Key(partition(Prefix.DEPLOYMENT), "segment rebuild")


class LatestRebuild(StoredWithRevision):
    id: int = 0
    finished: bool = True

    def put(self) -> Put:
        return Put(LATEST_REBUILD, self.encode(), self.revision)


def register(scope: str, width: int) -> Put:
    """Return the write that commits with a partition's first manifest, so that a rebuild can find it."""
    return Put(Key(_PARTITIONS, scope), str(width).encode())


def unregister(store: Store, scope: str) -> None:
    if items := store.get([Key(_PARTITIONS, scope), Key(_DAMAGED, scope)]):
        store.commit([Delete(key) for key in items])


def every_partition(store: Store) -> Iterator[tuple[str, int]]:
    """Yield the scope and the width of each partition."""
    return ((item.key.sort, int(item.body)) for item in store.scan(_PARTITIONS, page=1000))


def mark_damaged(scope: str) -> Put:
    return Put(Key(_DAMAGED, scope), b"")


def mark_sound(scope: str) -> Delete:
    return Delete(Key(_DAMAGED, scope))


def damaged_partitions(store: Store) -> Iterator[str]:
    return (item.key.sort for item in store.scan(_DAMAGED))
