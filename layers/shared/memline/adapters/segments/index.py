"""The index port over segments in the store. It is a data folder's index, and that of a stack without OpenSearch."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from memline.adapters.segments import catalogue, rewriting
from memline.adapters.segments.cache import SegmentCache
from memline.adapters.segments.catalogue import LATEST_REBUILD, LatestRebuild
from memline.adapters.segments.loading import Loader, SegmentGoneError, despite_merges, lost_segment
from memline.adapters.segments.manifest import Manifest, manifest_key, store_partition
from memline.adapters.segments.scan import Scan
from memline.adapters.segments.writing import append
from memline.domain.errors import MemlineError, UnavailableError
from memline.domain.filters.conditions import Filter
from memline.domain.limits import MIB
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.time import MINUTE, Clock
from memline.ports.index import (
    Change,
    IndexLostError,
    IndexPartition,
    IndexResult,
    PartitionTooLargeError,
    RebuildAbandonedError,
)
from memline.ports.store import ContentionError, Delete, Item, Store, get_one
from memline.service.storage.transactions import chunks, retry_on_conflict

T = TypeVar("T")

_REFUSED_AT = 3
"""A partition that is this many times its limit is not loaded, because the function would run out of memory or time."""
_CLEANED_AT_ONCE = 4 * MIB
"""A larger partition waits for the sweeper, so that a run of forgets shares one reading of it."""
_PURGED_AT_ONCE = 1000

logger = logging.getLogger(__name__)


class SegmentIndex:
    max_limit = 100_000

    def __init__(self, store: Store, clock: Clock, cache_bytes: int, partition_limit: int | None = None) -> None:
        """`partition_limit` is how many bytes of segments one space is meant to have, where there is such a limit."""
        self._store, self._clock, self._partition_limit = store, clock, partition_limit
        self.cache = SegmentCache(cache_bytes, clock)

    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        return self._append(changes, searched=True)

    def search(
        self, partition: IndexPartition, parsed_query: ParsedQuery, filter: Filter | None, limit: int
    ) -> IndexResult | None:
        def search(manifest: Manifest) -> IndexResult:
            found = self._scan(manifest).search(parsed_query, filter, limit)
            return replace(found, fullness=self._fullness(manifest)) if self._partition_limit else found

        return self._with_manifest(partition.scope, search)

    def around(
        self, partition: IndexPartition, entries: Sequence[IndexEntry], reach: int, filter: Filter | None
    ) -> list[IndexEntry]:
        def around(manifest: Manifest) -> list[IndexEntry]:
            return self._scan(manifest).around(entries, reach, filter)

        # The search that found the entries has just read the manifest, and reading it again would cost a round trip.
        if snapshot := self.cache.snapshot(partition.scope):
            with suppress(SegmentGoneError):
                return around(snapshot.manifest)
        return self._with_manifest(partition.scope, around) or []

    def matching(self, partition: IndexPartition, filter: Filter, limit: int) -> set[str] | None:
        return self._with_manifest(partition.scope, lambda manifest: self._scan(manifest).matching(filter, limit))

    def clean(self, item: Item) -> None:
        def clean(manifest: Manifest) -> bool:
            if manifest.damaged:
                raise lost_segment()
            return rewriting.clean(self._store, self.cache, manifest, self._clock.now())

        scope = Manifest.of(item).scope
        try:
            while self._with_manifest(scope, clean) is False:
                pass
        except IndexLostError:
            self._with_manifest(scope, self._postpone_cleaning)
            raise
        finally:
            self._forget_unlisted(scope)

    def purge(self, partition: IndexPartition) -> None:
        scope = partition.scope
        if manifest_item := get_one(self._store, manifest_key(scope)):
            # First, so that no reader takes the missing segments for damage.
            with suppress(ContentionError):
                self._store.commit([Delete(manifest_item.key, manifest_item.revision)])
        while self._store.purge(store_partition(scope), _PURGED_AT_ONCE) == _PURGED_AT_ONCE:
            pass
        self.cache.drop(scope)
        catalogue.unregister(self._store, scope)

    def purge_all(self) -> None:
        for scope, width in catalogue.every_partition(self._store):
            self.purge(IndexPartition(scope, width))

    def widths(self) -> set[int]:
        return {width for _, width in catalogue.every_partition(self._store)}

    def rebuild_reason(self) -> str | None:
        return "a segment of the index is lost" if any(catalogue.damaged_partitions(self._store)) else None

    def begin_rebuild(self, started_at: int) -> int:
        def attempt() -> None:
            if (latest := self._latest_rebuild()).id < started_at:
                latest.id, latest.finished = started_at, False
                self._store.commit([latest.put()])

        retry_on_conflict(attempt)
        return started_at

    def refill(self, rebuild: int, changes: Sequence[Change]) -> dict[int, MemlineError]:
        return {} if self._own_rebuild(rebuild).finished else self._append(changes, searched=False)

    def finish_rebuild(self, rebuild: int) -> None:
        if (latest := self._own_rebuild(rebuild)).finished:
            return
        for scopes in chunks((scope for scope, _ in catalogue.every_partition(self._store)), 100):
            for manifest in map(Manifest.of, self._store.get(map(manifest_key, scopes)).values()):
                if manifest.damaged or any(one.rebuild < rebuild or not one.searched for one in manifest.segments):
                    rewriting.end_rebuild(self._store, manifest.scope, rebuild)
                    self._forget_unlisted(manifest.scope)
        latest.finished = True
        self._store.commit([latest.put()])

    def _append(self, changes: Sequence[Change], *, searched: bool) -> dict[int, MemlineError]:
        for appended in append(self._store, changes, self._clock.now(), searched=searched):
            try:
                self._follow_up(appended)
            except SegmentGoneError:
                pass  # Another writer has replaced it, or else a search will find it lost.
            except UnavailableError as error:
                logger.warning("The upkeep of the index waits for the next write or the sweeper: %s", error)
            self._forget_unlisted(appended.scope)
        return {}

    def _follow_up(self, manifest: Manifest) -> None:
        """Merge after a write. If it removed something from a small partition, that is cleaned without waiting."""
        manifest, now = rewriting.merge(self._store, manifest), self._clock.now()
        is_small = sum(listed.size for listed in manifest.segments) <= _CLEANED_AT_ONCE
        if is_small and manifest.clean_at is not None and manifest.clean_at <= now and not manifest.damaged:
            rewriting.clean(self._store, self.cache, manifest, now)

    def _with_manifest(self, scope: str, use: Callable[[Manifest], T]) -> T | None:
        """Call the function with the partition's manifest as it is now, if there is one."""

        def attempt() -> T | None:
            self.cache.drop_unused()
            if (item := get_one(self._store, manifest_key(scope))) is None:
                self.cache.drop(scope)
                return None
            known = self.cache.snapshot(scope)
            return use(known.manifest if known and known.manifest.revision == item.revision else Manifest.of(item))

        return despite_merges(self._store, attempt)

    def _scan(self, manifest: Manifest) -> Scan:
        if manifest.damaged:
            raise lost_segment()
        if self._partition_limit and self._fullness(manifest) > _REFUSED_AT:
            raise PartitionTooLargeError("the space is too large to be searched without OpenSearch")
        return Scan(Loader(self._store, self.cache, manifest))

    def _fullness(self, manifest: Manifest) -> float:
        return sum(listed.size for listed in manifest.searched) / (self._partition_limit or float("inf"))

    def _forget_unlisted(self, scope: str) -> None:
        """Drop from this process's cache what the partition no longer has."""
        if self.cache.holds(scope):
            self._with_manifest(scope, self.cache.drop_unlisted)

    def _postpone_cleaning(self, manifest: Manifest) -> None:
        self._store.commit([manifest.model_copy(update={"clean_at": self._clock.now() + MINUTE}).put()])

    def _latest_rebuild(self) -> LatestRebuild:
        return LatestRebuild.of(get_one(self._store, LATEST_REBUILD))

    def _own_rebuild(self, rebuild: int) -> LatestRebuild:
        if not rebuild or (latest := self._latest_rebuild()).id != rebuild:
            raise RebuildAbandonedError
        return latest
