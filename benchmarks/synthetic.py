"""Any number of memories that are spread as real ones are, with no need to embed each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import read_locomo
from memline.adapters.embedders.onnx import default_embedder
from memline.domain.memory import with_author
from memline.domain.vectors import Vectors, unit


class Synthetic:
    """Repeats LoCoMo's turns in new threads. Each copy's vector is its turn's, mixed with two others'."""

    def __init__(self, locomo: Path) -> None:
        conversations = read_locomo(locomo)
        self.embedder = default_embedder(None, 1)
        self.questions = list(dict.fromkeys(q.text for c in conversations for q in c.questions[:30]))
        self._turns = [{**t, "thread_id": f"{c.name}.{t['thread_id']}"} for c in conversations for t in c.memories]
        self._vectors = self.embedder.embed([with_author(t["content"], t["author"]) for t in self._turns], "passage")

    def vectors(self, count: int) -> Vectors:
        others = np.random.default_rng(0).integers(len(self._turns), size=(2, count))
        own = self._vectors[np.arange(count) % len(self._turns)]
        return unit(own + 0.5 * self._vectors[others[0]] + 0.25 * self._vectors[others[1]])

    def memories(self, count: int) -> Iterator[dict[str, Any]]:
        for number, vector in enumerate(self.vectors(count)):
            copy, place = divmod(number, len(self._turns))
            turn = self._turns[place]
            yield {**turn, "id": str(number), "thread_id": f"{turn['thread_id']}.{copy}", "vector": vector}
