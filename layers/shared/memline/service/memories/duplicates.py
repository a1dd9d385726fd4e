"""Finds new memories that a space nearly has already. Two concurrent adds can both pass."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from memline.domain import limits
from memline.domain.errors import UnavailableError, over_limit
from memline.domain.probe import Probe
from memline.domain.vectors import Vectors, cosines, unit
from memline.ports import Ports
from memline.service.memories.embedding import embed_each
from memline.service.memories.records import load_records, with_author
from memline.service.queries.search import Search, Wanted
from memline.service.spaces import Space
from memline.wire.memories import NewMemory

_CLOSEST = 5


def find_duplicates(
    ports: Ports, space: Space, memories: Sequence[NewMemory], refs: Sequence[str], threshold: float
) -> dict[int, str]:
    """Map each duplicate's position to the ref of its twin, stored or earlier in the batch.

    A memory whose id is known replaces the stored one, and is never a duplicate. Nor is one that outlasts its twin
    or supersedes another.
    """
    now = ports.clock.now()
    replaced = {record.ref for record in load_records(ports.store, space.scope, refs) if record.alive(now)}
    search = Search(ports, [space], with_vectors=True)
    duplicates: dict[int, str] = {}
    kept: list[tuple[str, Vectors, datetime | None]] = []
    for position, vectors in _vectors(ports, memories).items():
        twin, expiry = None, memories[position].expires_at
        if refs[position] not in replaced and not memories[position].supersedes:
            wanted = Wanted(Probe.by_vector(vectors[0]), "vector", _CLOSEST, min_similarity=threshold)
            found = [hit.entry for hit in search.find(wanted)]
            stored = [(entry.ref, entry.vectors, search.memory(entry).expires_at) for entry in found]
            others = [other for other in stored if other[0] not in replaced] + kept
            lasting = [(ref, other) for ref, other, end in others if end is None or (expiry and end >= expiry)]
            twin = next((ref for ref, other in lasting if _covers(other, vectors, threshold)), None)
        if twin:
            duplicates[position] = twin
        else:
            kept.append((refs[position], vectors, expiry))
    if search.outages:
        raise UnavailableError(f"cannot look for duplicates without the {search.outages[0]}; nothing was added")
    return duplicates


def _covers(stored: Vectors, new: Vectors, threshold: float) -> bool:
    """A long text is a duplicate only if none of its passages is new."""
    return all(cosines(stored, passage).max() >= threshold for passage in new)


def _vectors(ports: Ports, memories: Sequence[NewMemory]) -> dict[int, Vectors]:
    texts = {n: with_author(memory.content, memory.author) for n, memory in enumerate(memories) if not memory.vector}
    if sum(len(text.encode()) for text in texts.values()) > limits.SKIP_SIMILAR_BYTES:
        raise over_limit(
            "embeds while you wait, and the text is past", limits.SKIP_SIMILAR_BYTES, "bytes", field="skip_similar"
        )
    found = {n: unit(memory.vector)[None] for n, memory in enumerate(memories) if memory.vector}
    for n, outcome in zip(
        texts, embed_each(ports.embedder, list(map(ports.embedder.split, texts.values()))), strict=True
    ):
        if isinstance(outcome, UnavailableError):
            raise outcome
        if isinstance(outcome, np.ndarray):  # A refused text is stored, and then shows as failed.
            found[n] = unit(outcome)
    return dict(sorted(found.items()))
