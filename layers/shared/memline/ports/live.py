"""Passes a worker's progress to requests that wait for it in the same process. A lost update does no harm."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any


class LiveUpdates:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: list[tuple[object, bool, SimpleQueue[Any]]] = []

    @contextmanager
    def listening(self, topic: object, *, eager: bool) -> Iterator[SimpleQueue[Any]]:
        """Give a queue that receives the topic's updates. An `eager` listener streams them on to its caller."""
        listener: tuple[object, bool, SimpleQueue[Any]] = topic, eager, SimpleQueue()
        with self._lock:
            self._listeners = [*self._listeners, listener]
        try:
            yield listener[2]
        finally:
            with self._lock:
                self._listeners = [other for other in self._listeners if other is not listener]

    def is_watched(self, topic: object) -> bool:
        """Whether someone is streaming this topic, so that it is worth asking the model to stream."""
        return any(eager and wanted == topic for wanted, eager, _ in self._listeners)

    def tell(self, topic: object, news: object) -> None:
        for wanted, _, queue in self._listeners:
            if wanted == topic:
                queue.put(news)
