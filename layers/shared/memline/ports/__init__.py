"""What the use cases need from the world."""

from dataclasses import dataclass, field

from memline.domain.time import Clock
from memline.ports.embedder import Embedder
from memline.ports.index import Index
from memline.ports.queue import Queue
from memline.ports.reranker import Reranker
from memline.ports.store import Store


@dataclass(frozen=True)
class Ports:
    store: Store
    index: Index
    queue: Queue
    embedder: Embedder
    clock: Clock = field(default_factory=Clock)
    reranker: Reranker | None = None
