"""Replaces segments: merges small ones, cleans out rows that no longer count, and ends a rebuild."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memline.adapters.segments.cache import SegmentCache
from memline.adapters.segments.catalogue import mark_sound
from memline.adapters.segments.fields import unpack_fields
from memline.adapters.segments.loading import read_items
from memline.adapters.segments.manifest import Listed, Manifest, item_keys, manifest_key, read_manifest, segment_key
from memline.adapters.segments.segment import Segment, State, latest_rows
from memline.adapters.segments.writing import REMOVALS_KEPT, RowWithFields, new_segment, schedule_cleaning, split
from memline.ports.store import Delete, Item, Key, MissingBodyError, Store, Write
from memline.service.storage.transactions import retry_on_conflict

Heads = NDArray[Any]
Kept = NDArray[np.bool_]
"""For each row of a segment, whether it stays."""

_DROPPED_AT_ONCE = 8


def merge(store: Store, manifest: Manifest) -> Manifest:
    """Merge segments of about one size until there are few of each size, and return the latest manifest."""
    while alike := manifest.to_merge():
        items = read_items(store, manifest, item_keys(manifest.scope, alike))
        heads = [segment.heads for segment in _segments(items)]
        if (merged := _rewrite(store, manifest, alike, items, _per_segment(latest_rows(heads)[0], heads))) is None:
            break
        manifest = merged
    return manifest


def clean(store: Store, cache: SegmentCache, manifest: Manifest, now: int) -> bool:
    """Rewrite each segment that holds something of a memory that was removed or replaced.

    Return False if another writer has replaced one of them first, so that this must start again.
    """

    def read_heads(listed: Listed) -> Heads:
        """One segment at a time, so that a space of any size can be cleaned."""
        if segment := cache.segment(manifest.scope, listed.id):
            return segment.heads
        (item,) = read_items(store, manifest, [segment_key(manifest.scope, listed.id)])
        return Segment(np.frombuffer(item.body, np.uint8)).heads.copy()

    heads = list(map(read_heads, manifest.segments))
    for listed, own, kept in zip(manifest.segments, heads, _kept_rows(manifest, heads, now), strict=True):
        only_removals_go = (kept | (own["state"] == State.REMOVED)).all()
        if not only_removals_go or np.count_nonzero(kept) < len(kept) / 2:
            items = read_items(store, manifest, item_keys(manifest.scope, [listed]))
            if not _rewrite(store, manifest, [listed], items, [kept]):
                return False

    def unschedule() -> None:
        if current := read_manifest(store, manifest.scope):
            current.clean_at = None
            if current.last_commit != manifest.last_commit:
                schedule_cleaning(current, now, removes=current.removed_at != manifest.removed_at, replaces=False)
            store.commit([current.put()])

    retry_on_conflict(unschedule)
    return True


def _kept_rows(manifest: Manifest, heads: Sequence[Heads], now: int) -> list[Kept]:
    """A row stays if it counts for searches now, or will when the latest rebuild has ended."""
    kept = [np.zeros(len(own), np.bool_) for own in heads]
    rebuild = max((listed.rebuild for listed in manifest.segments), default=0)
    searched = tuple(place for place, listed in enumerate(manifest.segments) if listed.searched)
    rebuilt = tuple(place for place, listed in enumerate(manifest.segments) if listed.rebuild == rebuild)
    for places in {searched, rebuilt}:
        some = [heads[place] for place in places]
        for place, latest in zip(places, _per_segment(latest_rows(some)[0], some), strict=True):
            kept[place] |= latest
    # An old removal goes only once the rows that it hides have gone, or a crash in between would bring them back.
    for stays, own, only in zip(kept, heads, _per_segment(latest_rows(heads)[1], heads), strict=True):
        stays &= ~(only & (own["state"] == State.REMOVED) & (own["commit"] < now - REMOVALS_KEPT))
    return kept


def end_rebuild(store: Store, scope: str, rebuild: int) -> None:
    """Put the rebuild's segments in service, in one commit, and then delete the earlier ones."""

    def step() -> bool:
        if (manifest := read_manifest(store, scope)) is None:
            return False
        if manifest.damaged or any(listed.searched != (listed.rebuild >= rebuild) for listed in manifest.segments):
            for listed in manifest.segments:
                listed.searched = listed.rebuild >= rebuild
            repaired = [mark_sound(scope)] if manifest.damaged else []
            manifest.damaged = False
            store.commit([manifest.put(), *repaired])
            return True
        if old := [listed for listed in manifest.segments if not listed.searched][:_DROPPED_AT_ONCE]:
            manifest.segments = [listed for listed in manifest.segments if listed not in old]
            store.commit([manifest.put(), *(_deletion(store, key) for key in item_keys(scope, old))])
        return bool(old)

    while retry_on_conflict(step):
        pass


def _deletion(store: Store, key: Key) -> Delete:
    """A large item's body is deleted through its revision. A damaged segment has no body left to delete."""
    with suppress(MissingBodyError, KeyError):
        return Delete(key, store.get([key])[key].revision, shred=True)
    return Delete(key, shred=True)


def _rewrite(
    store: Store, manifest: Manifest, old: Sequence[Listed], items: Sequence[Item], kept: Sequence[Kept]
) -> Manifest | None:
    """Replace segments by their kept rows. Return the new manifest, or None if one has been replaced already."""
    rows: list[RowWithFields] = []
    for segment, fields_item, own in zip(_segments(items), items[1::2], kept, strict=True):
        wanted, fields = np.flatnonzero(own).tolist(), unpack_fields(fields_item.body, len(segment))
        rows += zip(segment.rows(wanted), (fields[row] for row in wanted), strict=True)
    new = [new_segment(manifest, some, old[0].rebuild, searched=old[0].searched) for some in split(rows)]
    drops_rows = not all(own.all() for own in kept)
    writes: list[Write] = [Delete(item.key, item.revision, shred=drops_rows) for item in items]
    writes += [put for _, puts in new for put in puts]

    def swap() -> Manifest | None:
        current = read_manifest(store, manifest.scope)
        if current is None or any(listed not in current.segments for listed in old):
            return None
        current.segments = [listed for listed in current.segments if listed not in old] + [listed for listed, _ in new]
        current.revision = store.commit([*writes, current.put()])[manifest_key(current.scope)]
        return current

    return retry_on_conflict(swap)


def _segments(items: Sequence[Item]) -> list[Segment]:
    return [Segment(np.frombuffer(item.body, np.uint8)) for item in items[::2]]


def _per_segment(mask: Kept, heads: Sequence[Heads]) -> list[Kept]:
    return [mask[start:end] for start, end in pairwise(np.cumsum([0, *map(len, heads)]))]
