"""Reads what the segment index holds, row by row, with none of its own logic for which row counts."""

import numpy as np

from memline.adapters.segments.catalogue import every_partition
from memline.adapters.segments.manifest import read_manifest, segment_key
from memline.adapters.segments.segment import Row, Segment, State
from memline.ports.store import Store


def segment_rows(store: Store, scope: str) -> list[Row]:
    """Return every row of the segments that are searched, in the order in which they count."""
    while manifest := read_manifest(store, scope):
        items = store.get(segment_key(scope, listed.id) for listed in manifest.searched)
        if len(items) == len(manifest.searched):  # Otherwise a merge has just replaced one.
            segments = [Segment(np.frombuffer(item.body, np.uint8)) for item in items.values()]
            rows = [row for segment in segments for row in segment.rows(list(range(len(segment))))]
            return sorted(rows, key=lambda row: (row.entry.sequence_number, row.commit))
    return []


def segment_entries(store: Store, scope: str) -> dict[str, int]:
    """Return the sequence number of each entry of a partition, by its ref."""
    latest = {row.entry.ref: row for row in segment_rows(store, scope)}
    return {ref: row.entry.sequence_number for ref, row in latest.items() if row.state != State.REMOVED}


def all_segment_entries(store: Store) -> dict[str, int]:
    return {ref: number for scope, _ in every_partition(store) for ref, number in segment_entries(store, scope).items()}
