"""What a process keeps of the partitions that it has searched. A segment never changes, so nothing here goes stale."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from memline.adapters.segments.fields import Column
from memline.adapters.segments.manifest import Manifest
from memline.adapters.segments.segment import Segment
from memline.adapters.segments.snapshot import Snapshot
from memline.domain.filters.conditions import Path
from memline.domain.time import MINUTE, SECOND, Clock

KEPT_UNUSED = 10 * MINUTE
"""This bounds how long a process holds a forgotten memory of a space that nobody searches any more."""

_JUST_USED = 10 * SECOND

PartKey = tuple[str, Path]
"""A segment's id, and the path of one of its columns. The segment itself has the empty path."""


class CachedPartition:
    def __init__(self) -> None:
        self.loading = threading.RLock()
        """Held while parts are read from the store, so that requests that arrive together read them once."""
        self.snapshot: Snapshot | None = None
        self.parts: dict[PartKey, Segment | Column] = {}
        self.bodies: WeakValueDictionary[str, NDArray[np.uint8]] = WeakValueDictionary()
        """Of the segments that are still in memory, also evicted ones that a running request has entries of."""
        self.size = self.used_at = 0


class SegmentCache:
    def __init__(self, budget: int, clock: Clock) -> None:
        self._budget, self._clock = budget, clock
        self._partitions: OrderedDict[str, CachedPartition] = OrderedDict()
        self._lock = threading.Lock()
        self.size = 0

    def use(self, scope: str) -> CachedPartition:
        with self._lock:
            cached = self._partitions.get(scope) or self._partitions.setdefault(scope, CachedPartition())
            cached.used_at = self._clock.now()
            self._partitions.move_to_end(scope)
            return cached

    def holds(self, scope: str) -> bool:
        return scope in self._partitions

    def segment(self, scope: str, segment_id: str) -> Segment | None:
        """Return a segment if it is here. That does not count as a use."""
        cached = self._partitions.get(scope)
        return part if cached and isinstance(part := cached.parts.get((segment_id, ())), Segment) else None

    def snapshot(self, scope: str) -> Snapshot | None:
        """Return the snapshot of the latest manifest that was searched."""
        cached = self._partitions.get(scope)
        return cached.snapshot if cached else None

    def add(self, scope: str, parts: Mapping[PartKey, Segment | Column], snapshot: Snapshot | None = None) -> None:
        with self._lock:
            if cached := self._partitions.get(scope):
                cached.parts |= parts
                cached.snapshot = snapshot or cached.snapshot
                self._measure(cached)
                self._evict()

    def drop_unlisted(self, manifest: Manifest) -> None:
        """Drop what the partition's manifest no longer lists, and the snapshot of the earlier manifest."""
        segment_ids = {listed.id for listed in manifest.segments}
        with self._lock:
            if cached := self._partitions.get(manifest.scope):
                cached.parts = {key: part for key, part in cached.parts.items() if key[0] in segment_ids}
                cached.snapshot = None
                self._measure(cached)

    def drop(self, scope: str) -> None:
        with self._lock:
            self._drop(scope)

    def drop_unused(self) -> None:
        with self._lock:
            now = self._clock.now()
            # A clock that was set back must not keep anything for longer.
            while self._partitions and abs(now - next(iter(self._partitions.values())).used_at) >= KEPT_UNUSED:
                self._drop(next(iter(self._partitions)))

    def _drop(self, scope: str) -> None:
        if cached := self._partitions.pop(scope, None):
            self.size -= cached.size

    def _measure(self, cached: CachedPartition) -> None:
        size = sum(part.size for part in cached.parts.values()) + (cached.snapshot.size if cached.snapshot else 0)
        self.size, cached.size = self.size + size - cached.size, size

    def _evict(self) -> None:
        """Take single parts from the partitions that are large or have lain unused.

        Evicting the least recently used would make two large spaces that take turns load all of themselves every time.
        This way each keeps its share. A partition that is larger than the whole budget keeps its segments, alone.
        """
        now, partitions = self._clock.now(), self._partitions
        while self.size > self._budget:
            scope = max(partitions, key=lambda s: partitions[s].size * (abs(now - partitions[s].used_at) + _JUST_USED))
            cached = partitions[scope]
            columns = [key for key in cached.parts if key[1]]
            if len(partitions) == 1 and not columns:
                return
            if cached.parts:
                # The oldest column, or else the newest segment, which leaves the same ones in place for next time.
                del cached.parts[columns[0] if columns else next(reversed(cached.parts))]
                self._measure(cached)
            else:
                self._drop(scope)
