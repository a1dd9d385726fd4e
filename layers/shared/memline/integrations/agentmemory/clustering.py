"""Clustering by density."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from memline.domain.errors import NotFoundError
from memline.domain.vectors import cosines, unit
from memline.integrations.agentmemory.category import bound, distance
from memline.integrations.agentmemory.client import category_named
from memline.integrations.agentmemory.records import MetadataDict, to_filter
from memline.integrations.agentmemory.tracing import traced

_NOISE = "noise"


@traced
def cluster(
    epsilon: float,
    min_samples: int,
    category: str,
    filter_metadata: MetadataDict | None = None,
    novel: bool = False,
    *,
    unique: bool = False,
    debug: bool = False,
) -> None:
    """Set `cluster` in each memory's metadata to "1", "2" and so on, or to "noise". `epsilon` is a `max_distance`."""
    memories = category_named(category)
    found = list(memories.listed(to_filter(filter_metadata, novel=novel or unique), vectors=True))
    vectors = np.array([unit(memories.vector_of(memory)) for memory in found])

    def neighbours(row: int) -> list[int]:
        return list(np.flatnonzero(distance(cosines(vectors, vectors[row])) <= bound(epsilon)))

    for memory, label in zip(found, _labels(len(found), neighbours, min_samples), strict=True):
        if memory.metadata.get("cluster") != label:
            with suppress(NotFoundError):  # Deleted meanwhile.
                memories.client.update(
                    memories.space, memory.id, metadata={"cluster": label, "updated_at": time.time()}
                )


def _labels(count: int, neighbours: Callable[[int], list[int]], min_samples: int) -> list[str]:
    """DBSCAN as in agentmemory: a point is its own neighbour, and a cluster takes one more to start than to grow."""
    labels, clusters = [_NOISE] * count, 0
    for start in range(count):
        if labels[start] != _NOISE or len(reached := neighbours(start)) <= min_samples:
            continue
        clusters += 1
        while reached:
            if labels[row := reached.pop()] == _NOISE:
                labels[row] = str(clusters)
                if len(around := neighbours(row)) >= min_samples:
                    reached += [other for other in around if labels[other] == _NOISE]
    return labels
