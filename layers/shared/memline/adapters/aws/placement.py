"""Which of its two indexes a stack uses, and how far a move from one to the other has got."""

from typing import Literal

from memline.ports.store import Key, Put
from memline.service.storage.codec import StoredWithRevision
from memline.service.storage.keys import Prefix, partition

IndexKind = Literal["opensearch", "segments"]

PLACEMENT = Key(partition(Prefix.DEPLOYMENT), "index placement")


class Placement(StoredWithRevision):
    searched: IndexKind | None = None
    """The index that has every memory. None while the only one that had them is out of reach."""
    filling: IndexKind | None = None
    """The index that a rebuild is filling, to move there."""
    rebuild: int | None = None
    leaving: IndexKind | None = None
    """The index that a move has left or given up, until it has been emptied."""
    left_domain: str | None = None
    left_until: int = 0
    """Until then, functions that still have the domain with that hash do without it, as it is about to be deleted."""

    @property
    def in_use(self) -> set[IndexKind]:
        """The indexes that must get every write."""
        return {kind for kind in (self.searched, self.filling) if kind}

    def put(self) -> Put:
        return Put(PLACEMENT, self.encode(), self.revision)
