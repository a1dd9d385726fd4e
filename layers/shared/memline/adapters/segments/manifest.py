"""A manifest: the one item of an index partition that changes. It lists the partition's segments."""

import math
from collections import defaultdict
from collections.abc import Iterable

from pydantic import Field

from memline.domain.limits import KIB, MIB
from memline.ports.store import Item, Key, Put, Store, get_one
from memline.service.storage.codec import Stored, StoredWithRevision
from memline.service.storage.keys import Prefix

SEGMENT_BYTES = 8 * MIB
"""The most for a segment with its fields. Small enough to load several in parallel, and to rewrite after a forget."""

_TINY = 32 * KIB
_TINY_MERGED_AT = 12
"""These stay inside DynamoDB, where every copy costs write units. So they are merged once, into one that goes to S3."""
_MERGED_AT = 4


class Listed(Stored):
    """A segment, as its manifest knows it."""

    id: str
    size: int
    fields_size: int
    rebuild: int = 0
    """The latest rebuild that had begun when its rows were written. The end of a later one drops it."""
    searched: bool = True
    """False for a rebuild's copy, until the rebuild ends."""


class Manifest(StoredWithRevision):
    scope: str
    width: int
    segments: list[Listed] = Field(default_factory=list)
    last_commit: int = 0
    """When rows were last added. It grows with each commit, even if the clock does not."""
    damaged: bool = False
    """Whether a segment was found missing. Searches then fail until a rebuild has ended."""
    removed_at: int | None = None
    """When a row last removed or replaced another."""
    clean_at: int | None = Field(None, exclude=True)
    """When the segments that hold such rows are to be rewritten. It is stored as the item's scheduled time."""

    @classmethod
    def of(cls, item: Item | None) -> "Manifest":
        manifest = super().of(item)
        manifest.clean_at = item.scheduled_at if item else None
        return manifest

    @property
    def searched(self) -> list[Listed]:
        return [listed for listed in self.segments if listed.searched]

    def put(self) -> Put:
        return Put(manifest_key(self.scope), self.encode(leave_out_defaults=True), self.revision, self.clean_at)

    def to_merge(self) -> list[Listed]:
        """Return several segments of about one size, if there are enough of them to be worth merging."""
        tiers: dict[tuple[int, int, bool], list[Listed]] = defaultdict(list)
        for listed in self.segments:
            if (size := listed.size + listed.fields_size) < SEGMENT_BYTES // 2:
                tier = 0 if size < _TINY else 1 + int(math.log(size / _TINY, _MERGED_AT))
                tiers[tier, listed.rebuild, listed.searched].append(listed)
        for (tier, _, _), alike in sorted(tiers.items(), key=lambda pair: pair[0]):
            if len(alike) >= (enough := _MERGED_AT if tier else _TINY_MERGED_AT):
                return alike[:enough]
        return []


def store_partition(scope: str) -> str:
    return f"{Prefix.INDEX}|{scope}"


def manifest_key(scope: str) -> Key:
    return Key(store_partition(scope), "manifest")


def segment_key(scope: str, segment_id: str) -> Key:
    return Key(store_partition(scope), f"segment:{segment_id}")


def fields_key(scope: str, segment_id: str) -> Key:
    return Key(store_partition(scope), f"segment:{segment_id}:fields")


def item_keys(scope: str, segments: Iterable[Listed]) -> list[Key]:
    return [key for listed in segments for key in (segment_key(scope, listed.id), fields_key(scope, listed.id))]


def read_manifest(store: Store, scope: str) -> Manifest | None:
    item = get_one(store, manifest_key(scope))
    return Manifest.of(item) if item else None
