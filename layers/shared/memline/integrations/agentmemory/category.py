"""A category is a space, so each has its own ids and its own width of vector."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from memline.client.clients import Client
from memline.domain import limits
from memline.domain.errors import InvalidInputError
from memline.domain.memory import Memory
from memline.domain.vectors import cosines, unit
from memline.integrations.agentmemory.records import MemoryDict, to_record
from memline.integrations.filters import FilterDict
from memline.integrations.nearest import nearest
from memline.wire.fields import check_name
from memline.wire.memories import NewMemory, Order

PREFIX = "agentmemory:"

_LONGEST_NAME = limits.NAME_CHARACTERS - len(PREFIX)
_ID_DIGITS = 16
_COUNTER = "ids"
_LARGEST_FOLLOWED = 10**14
"""The id counter is not moved past a caller's id above this, such as a time in microseconds."""


def numbered(number: int) -> str:
    return str(number).zfill(_ID_DIGITS)


def number_of(memory_id: str) -> int | None:
    """Return the number of an id that has the form of a generated one."""
    generated = len(memory_id) == _ID_DIGITS and memory_id.isascii() and memory_id.isdigit()
    return int(memory_id) if generated and int(memory_id) < _LARGEST_FOLLOWED else None


def distance(cosine: Any) -> Any:
    """The squared Euclidean distance between unit vectors, which is what Chroma reports."""
    return 2 - 2 * cosine


def bound(max_distance: float | None) -> float:
    """Return the bound that a `max_distance` sets. agentmemory takes 1 or more for none, although distances go to 4."""
    return math.inf if max_distance is None or max_distance >= 1 else max_distance


class Category:
    def __init__(self, client: Client, name: str) -> None:
        if not isinstance(name, str) or not 0 < len(name) <= _LONGEST_NAME:
            raise InvalidInputError(f"must be 1 to {_LONGEST_NAME} characters", code="invalid_name", field="category")
        self.client, self.name, self.space = client, name, check_name(PREFIX + name, "category")

    def count(self) -> int:
        return self.client.stats(self.space).memories

    def wipe(self) -> None:
        self.client.erase(self.space)

    def next_id(self) -> str:
        """Return an id that this category has never given out, whatever was deleted and whoever else asks."""
        while self.client.get(self.space, memory_id := numbered(self.client.increment(self.space, _COUNTER) - 1)):
            pass
        return memory_id

    def put(self, memories: Sequence[NewMemory]) -> None:
        """Store memories that have ids. Those generated later will sort after them."""
        numbers = [number for memory in memories if (number := number_of(memory.id or "")) is not None]
        if numbers and (behind := max(numbers) + 1 - self.client.counter(self.space, _COUNTER)) > 0:
            self.client.increment(self.space, _COUNTER, behind)
        self.add(memories)

    def add(self, memories: Sequence[NewMemory]) -> None:
        # Chroma takes a vector that is as wide as its model's for one of that model's, and goes on to take text.
        width = next((len(memory.vector) for memory in memories if memory.vector), None)
        own = self.client.embed("any") if width else None
        self.client.add(self.space, memories, embedder=own.embedder if own and len(own.vector) == width else None)

    def check_widths(self, memories: Sequence[NewMemory]) -> None:
        """Refuse what an empty category would refuse."""
        widths = {len(memory.vector) if memory.vector else None for memory in memories}
        if len(widths) > 1 and len({width or len(self.client.embed("any").vector) for width in widths}) > 1:
            raise InvalidInputError("has embeddings of different widths", code="wrong_width", field=self.name)

    def find(self, memory_id: str | int, *, vectors: bool = False) -> Memory | None:
        """Return the memory with this id. A number also finds the generated id that stands for it."""
        ids = [str(memory_id), *([numbered(memory_id)] if isinstance(memory_id, int) else [])]
        return next(iter(self.client.get(self.space, ids, include_vectors=vectors)), None)

    def listed(
        self, filter: FilterDict | None = None, order: Order = "id", *, most: float = math.inf, vectors: bool = False
    ) -> Iterator[Memory]:
        cursor, left = None, most
        while left >= 1:
            size = int(min(left, limits.BATCH))
            page = self.client.page(
                self.space, filter=filter, order=order, include_vectors=vectors, limit=size, cursor=cursor
            )
            yield from page.memories
            if (cursor := page.next) is None:
                return
            left -= len(page.memories)

    def search(
        self,
        text: str,
        most: float,
        filter: FilterDict | None,
        *,
        near: float = 0,
        far: float = math.inf,
        vectors: bool = False,
    ) -> list[tuple[Memory, float]]:
        """Return the nearest memories whose distance is within the bounds, each with that distance."""
        if most < 1 or far < near:
            return []
        k = limits.K if near or most > limits.K else int(most)
        hits = nearest(self.client, self.space, text, k=k, mode="vector", filter=filter, include_vectors=vectors)
        found: list[tuple[Memory, float]] = [(hit, distance(cosine)) for hit, cosine in hits]
        # A query gives at most `limits.K`. If more could count, only a walk through the category finds them.
        if len(found) == k and found[-1][1] <= far and sum(near <= away for _, away in found) < most:
            found = self._all_by_distance(text, filter)
        return list(islice((pair for pair in found if near <= pair[1] <= far), int(min(most, len(found)))))

    def vector_of(self, memory: Memory) -> list[float]:
        """Return a memory's vector, embedding it here if the listing's inline embedding budget did not reach it."""
        return memory.vector or self.client.embed(memory.content).vector

    def record(self, memory: Memory, with_embedding: bool, away: float | None = None) -> MemoryDict:
        return to_record(memory, self.vector_of(memory) if with_embedding else None, away)

    def _all_by_distance(self, text: str, filter: FilterDict | None) -> list[tuple[Memory, float]]:
        query = unit(self.client.embed(text).vector)
        found = [
            (m, distance(float(cosines(unit(self.vector_of(m)), query)))) for m in self.listed(filter, vectors=True)
        ]
        return sorted(found, key=lambda pair: pair[1])
