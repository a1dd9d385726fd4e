"""Finds new memories that repeat what a space already holds. Two concurrent adds can both pass the check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from memline.domain import limits
from memline.domain.errors import UnavailableError, over_limit
from memline.domain.memory import Memory, with_author
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.text.wording import wording
from memline.domain.time import from_micros
from memline.domain.vectors import Vectors, cosines, unit
from memline.ports import Ports
from memline.service.indexing.embedding import embed_each
from memline.service.queries.search import SearchOptions, SpaceSearch
from memline.service.storage.memories import load_records
from memline.service.storage.spaces import Space
from memline.wire.memories import NewMemory

_CLOSEST = (5, 100)
"""How many neighbours to look at, first and then at most.

The first few may all say something else, because texts that a model cannot read share a vector.
"""

_NO_VECTORS = np.empty((0, 0), np.float32)


def find_duplicates(
    ports: Ports, space: Space, memories: Sequence[NewMemory], refs: Sequence[str], threshold: float
) -> dict[int, str]:
    """Map each duplicate's position to the ref of the memory that it repeats, stored or earlier in the batch.

    A memory whose id is known replaces the stored one, and is never a duplicate. Nor is one that supersedes another.
    While the space is embedded again, the words alone decide.
    """
    now = ports.clock.now()
    replaced = {record.ref for record in load_records(ports.store, space.scope, refs) if record.alive(now)}
    by_vector = not space.awaits_vectors_of(ports.embedder.name)
    search, stored = SpaceSearch(ports, [space], with_vectors=by_vector), dict[str, _Statement]()

    def options(new: _Statement, count: int) -> SearchOptions:
        if by_vector:
            return SearchOptions(ParsedQuery.by_vector(new.vectors[0]), "vector", count, min_similarity=threshold)
        return SearchOptions(ParsedQuery.by_text(new.memory.content, None, from_micros(now)), "keyword", count)

    def closest(new: _Statement) -> Iterator[_Statement]:
        for count in _CLOSEST:
            hits = search.find(options(new, count))
            for entry in (hit.entry for hit in hits if hit.entry.ref not in replaced):
                yield stored.setdefault(entry.ref, _Statement(entry.ref, search.memory(entry), entry.vectors))
            if len(hits) < count:
                return

    duplicates: dict[int, str] = {}
    kept: list[_Statement] = []
    found = _vectors(ports, memories) if by_vector else dict.fromkeys(range(len(memories)), _NO_VECTORS)
    for position, vectors in found.items():
        new, twin = _Statement(refs[position], memories[position], vectors), None
        if new.ref not in replaced and not new.memory.supersedes:
            twin = next((other for other in chain(closest(new), kept) if new.repeats(other, threshold)), None)
        if twin:
            duplicates[position] = twin.ref
        else:
            kept.append(new)
    if search.outages:
        raise UnavailableError(f"cannot look for duplicates without the {search.outages[0]}; nothing was added")
    return duplicates


@dataclass
class _Statement:
    ref: str
    memory: Memory | NewMemory
    vectors: Vectors

    @cached_property
    def words(self) -> list[str]:
        return wording(self.memory.content)

    def repeats(self, other: "_Statement", threshold: float) -> bool:
        """Whether nothing is lost if only the other is stored."""
        new, old = self.memory, other.memory
        lasts = old.expires_at is None or (new.expires_at is not None and old.expires_at >= new.expires_at)
        same_speaker = new.author == old.author and (new.role == old.role or None in (new.role, old.role))
        same_time = new.occurred_at in (None, old.occurred_at)
        close = lasts and same_speaker and same_time and _covers(other.vectors, self.vectors, threshold)
        return close and self.words == other.words


def _covers(stored: Vectors, new: Vectors, threshold: float) -> bool:
    """Whether every new passage is close to a stored one. A long text is a duplicate only then."""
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
