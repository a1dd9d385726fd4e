"""Reads the segments that a manifest lists, from the cache or else the store, and notices when one is lost."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar, cast

import numpy as np

from memline.adapters.segments.cache import PartKey, SegmentCache
from memline.adapters.segments.catalogue import mark_damaged
from memline.adapters.segments.fields import Column
from memline.adapters.segments.manifest import Manifest, fields_key, manifest_key, segment_key
from memline.adapters.segments.segment import Segment
from memline.adapters.segments.snapshot import Snapshot
from memline.domain.errors import UnavailableError
from memline.domain.filters.conditions import Path
from memline.ports.index import IndexLostError
from memline.ports.store import ContentionError, Item, Key, MissingBodyError, Store, get_one, revision_of
from memline.service.storage.transactions import chunks, read_until_complete

T = TypeVar("T")

_FIELD_ITEMS_AT_ONCE = 8
_MANIFESTS_TRIED = 10


class SegmentGoneError(Exception):
    """A segment is not in the store. Usually a merge has replaced it since its manifest was read."""

    def __init__(self, manifest: Manifest, keys: Sequence[Key]) -> None:
        super().__init__()
        self.manifest, self.keys = manifest, keys


def lost_segment() -> IndexLostError:
    return IndexLostError("a segment of the index is lost, and waits for its rebuild")


def read_items(store: Store, manifest: Manifest, keys: Sequence[Key]) -> list[Item]:
    """Return the items of some of the manifest's segments, in order."""
    try:
        items = store.get(keys)
    except MissingBodyError:
        raise SegmentGoneError(manifest, keys) from None
    if missing := [key for key in keys if key not in items]:
        raise SegmentGoneError(manifest, missing)
    return [items[key] for key in keys]


def despite_merges(store: Store, attempt: Callable[[], T]) -> T:
    """Run a function that reads a manifest and its segments, and run it again if they were replaced meanwhile."""
    for _ in range(_MANIFESTS_TRIED):
        try:
            return attempt()
        except SegmentGoneError as gone:
            if _is_lost(store, gone.manifest, gone.keys):
                raise lost_segment() from None
    raise UnavailableError("the index keeps changing while it is read", code="index_unavailable")


def _is_lost(store: Store, manifest: Manifest, keys: Sequence[Key]) -> bool:
    """Whether the items stay missing under an unchanged manifest. If so, the partition is marked for a rebuild.

    A commit that is still landing can show its manifest without its segments, or the other way round.
    """

    def has_changed() -> bool:
        if revision_of(get_one(store, manifest_key(manifest.scope))) != manifest.revision:
            return True
        try:
            read_items(store, manifest, keys)
        except SegmentGoneError:
            return False
        return True

    if read_until_complete(has_changed, is_complete=bool):
        return False
    try:
        store.commit([mark_damaged(manifest.scope), manifest.model_copy(update={"damaged": True}).put()])
    except ContentionError:
        return False
    return True


class Loader:
    """Gives one call of the index the parts of one manifest."""

    def __init__(self, store: Store, cache: SegmentCache, manifest: Manifest) -> None:
        self._store, self._cache, self._manifest = store, cache, manifest
        self._cached = cache.use(manifest.scope)
        self._held: dict[str, Segment] = {}
        """What this call has been given, which the cache may have had no room for."""

    def snapshot(self) -> Snapshot:
        manifest = self._manifest
        if (known := self._cached.snapshot) and known.manifest.revision == manifest.revision:
            return known
        with self._cached.loading:
            known = self._cached.snapshot
            if known and known.manifest.revision == manifest.revision:
                return known
            is_latest = known is None or known.manifest.last_commit <= manifest.last_commit
            if is_latest:
                self._cache.drop_unlisted(manifest)
            snapshot = Snapshot(manifest, self.segments([listed.id for listed in manifest.searched]))
            if is_latest:
                self._cache.add(manifest.scope, {}, snapshot)
            return snapshot

    def segments(self, ids: Sequence[str]) -> list[Segment]:
        if self._missing(ids):
            with self._cached.loading:
                if missing := self._missing(ids):
                    self._load(missing)
        return [self._held[segment_id] for segment_id in ids]

    def columns(self, snapshot: Snapshot, paths: Collection[Path]) -> dict[Path, list[Column]]:
        """Return, for each path, its column in each of the snapshot's segments."""
        ids, scope = snapshot.segment_ids, self._manifest.scope
        with self._cached.loading:
            known = dict(self._cached.parts)
            counts = dict(zip(ids, np.diff(snapshot.first_rows).tolist(), strict=True))
            lacking = [segment_id for segment_id in ids if any((segment_id, path) not in known for path in paths)]
            for some in chunks(lacking, _FIELD_ITEMS_AT_ONCE):
                items = read_items(self._store, self._manifest, [fields_key(scope, segment_id) for segment_id in some])
                made: dict[PartKey, Segment | Column] = {
                    (segment_id, path): Column(item.body, counts[segment_id], path)
                    for segment_id, item in zip(some, items, strict=True)
                    for path in paths
                    if (segment_id, path) not in known
                }
                known |= made
                self._cache.add(scope, made)
        return {path: [cast(Column, known[segment_id, path]) for segment_id in ids] for path in paths}

    def _missing(self, ids: Sequence[str]) -> list[str]:
        """Hold those that are in memory, and return the others."""
        for segment_id in ids:
            if segment_id in self._held:
                continue
            if isinstance(part := self._cached.parts.get((segment_id, ())), Segment):
                self._held[segment_id] = part
            elif (body := self._cached.bodies.get(segment_id)) is not None:
                self._held[segment_id] = Segment(body)
        return [segment_id for segment_id in ids if segment_id not in self._held]

    def _load(self, ids: Sequence[str]) -> None:
        scope = self._manifest.scope
        items = read_items(self._store, self._manifest, [segment_key(scope, segment_id) for segment_id in ids])
        for segment_id, item in zip(ids, items, strict=True):
            body = self._cached.bodies[segment_id] = np.frombuffer(item.body, np.uint8)
            self._held[segment_id] = Segment(body)
        self._cache.add(scope, {(segment_id, ()): self._held[segment_id] for segment_id in ids})
