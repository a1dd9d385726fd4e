"""Adds segments to manifests. A writer loads none of the existing ones, because readers decide which row counts."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from memline.adapters.segments.catalogue import LATEST_REBUILD, LatestRebuild, register
from memline.adapters.segments.fields import EncodedFields, encode_fields, pack_fields
from memline.adapters.segments.manifest import SEGMENT_BYTES, Listed, Manifest, fields_key, manifest_key, segment_key
from memline.adapters.segments.segment import Row, State, pack_segment
from memline.domain.time import HOUR, MINUTE
from memline.ports.index import Change, IndexPartition
from memline.ports.store import ABSENT, MAX_WRITES, Put, Store, Write
from memline.service.storage.transactions import chunks, retry_on_conflict

REMOVALS_KEPT = HOUR
"""So long, a slow indexer may still bring an earlier write of a memory that was removed or replaced."""

CLEAN_REPLACED_AFTER = MINUTE
"""Lets a run of updates share one rewrite. What was removed is cleaned at once."""

_WRITES_PER_SEGMENT = 4

RowWithFields = tuple[Row, EncodedFields]


def append(store: Store, changes: Sequence[Change], now: int, *, searched: bool) -> list[Manifest]:
    """Commit the changes as new segments, and return their partitions' manifests."""
    latest: dict[IndexPartition, dict[str, Change]] = defaultdict(dict)
    for change in changes:
        if change.sequence_number >= latest[change.partition].get(change.ref, change).sequence_number:
            latest[change.partition][change.ref] = change
    return [
        manifest
        for some in chunks(latest.items(), MAX_WRITES // _WRITES_PER_SEGMENT)
        for manifest in _append_to_partitions(store, {p: list(own.values()) for p, own in some}, now, searched)
    ]


def _append_to_partitions(
    store: Store, changes: dict[IndexPartition, list[Change]], now: int, searched: bool
) -> list[Manifest]:
    """Commit a segment for each partition at a time. Only very many changes need more than one."""
    replacing = {partition for partition, own in changes.items() if any(change.replaces for change in own)}
    waiting = {partition: list(split(_row(change) for change in own)) for partition, own in changes.items()}
    manifests: dict[IndexPartition, Manifest] = {}
    while batches := {partition: own.pop() for partition, own in waiting.items() if own}:
        manifests |= retry_on_conflict(partial(_commit, store, batches, replacing, now, searched))
    return list(manifests.values())


def _row(change: Change) -> RowWithFields:
    if change.entry is None:
        return Row.removal(change.ref, change.sequence_number, change.partition.width), {}
    fields = change.fields or {}
    return Row(change.entry, State.SUPERSEDED if "superseded_at" in fields else State.CURRENT), encode_fields(fields)


def _commit(
    store: Store,
    batches: dict[IndexPartition, list[RowWithFields]],
    replacing: set[IndexPartition],
    now: int,
    searched: bool,
) -> dict[IndexPartition, Manifest]:
    # The rebuild is looked up after the changes were read. One that begins later reads them for itself.
    items = store.get([LATEST_REBUILD, *(manifest_key(partition.scope) for partition in batches)])
    rebuild, manifests = LatestRebuild.of(items.get(LATEST_REBUILD)), {}
    writes: list[Write] = []
    for partition, rows in batches.items():
        if item := items.get(manifest_key(partition.scope)):
            manifest = Manifest.of(item)
        else:
            manifest = Manifest(scope=partition.scope, width=partition.width)
            writes.append(register(partition.scope, partition.width))
        manifest.last_commit = max(manifest.last_commit + 1, now)
        numbered = [(row._replace(commit=manifest.last_commit), fields) for row, fields in rows]
        listed, puts = new_segment(manifest, numbered, rebuild.id, searched=searched)
        manifest.segments.append(listed)
        removes = any(row.state == State.REMOVED for row, _ in rows)
        schedule_cleaning(manifest, now, removes=removes, replaces=searched and partition in replacing)
        writes += [*puts, manifest.put()]
        manifests[partition] = manifest
    revisions = store.commit(writes)
    for manifest in manifests.values():
        manifest.revision = revisions[manifest_key(manifest.scope)]
    return manifests


def schedule_cleaning(manifest: Manifest, now: int, *, removes: bool, replaces: bool) -> None:
    if removes or replaces:
        manifest.removed_at = now
    # Any write soon after a removal may be a late one of the removed memory, which no search shows.
    if manifest.removed_at is not None and now < manifest.removed_at + REMOVALS_KEPT:
        wanted = now if removes else now + CLEAN_REPLACED_AFTER
        manifest.clean_at = wanted if manifest.clean_at is None else min(manifest.clean_at, wanted)


def split(rows: Iterable[RowWithFields]) -> Iterator[list[RowWithFields]]:
    """Divide rows among as few segments as will hold them."""
    batch: list[RowWithFields] = []
    room = SEGMENT_BYTES
    for row, fields in rows:
        size = row.size + sum(map(len, fields.values()))
        if batch and size > room:
            yield batch
            batch, room = [], SEGMENT_BYTES
        batch.append((row, fields))
        room -= size
    if batch:
        yield batch


def new_segment(
    manifest: Manifest, rows: Sequence[RowWithFields], rebuild: int, *, searched: bool
) -> tuple[Listed, list[Put]]:
    """Return a new segment's line for the manifest, and the writes of its two items. No id is ever used again."""
    body, fields = pack_segment([row for row, _ in rows], manifest.width), pack_fields([own for _, own in rows])
    listed = Listed(
        id=secrets.token_hex(8), size=len(body), fields_size=len(fields), rebuild=rebuild, searched=searched
    )
    scope = manifest.scope
    return listed, [Put(segment_key(scope, listed.id), body, ABSENT), Put(fields_key(scope, listed.id), fields, ABSENT)]
