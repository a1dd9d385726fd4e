"""Passes what a worker is doing to the requests that wait for it in the same process. Nothing depends on it."""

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
        """An eager listener passes each piece on as it comes."""
        listener: tuple[object, bool, SimpleQueue[Any]] = topic, eager, SimpleQueue()
        with self._lock:
            self._listeners = [*self._listeners, listener]
        try:
            yield listener[2]
        finally:
            with self._lock:
                self._listeners = [other for other in self._listeners if other is not listener]

    def is_watched(self, topic: object) -> bool:
        return any(eager and wanted == topic for wanted, eager, _ in self._listeners)

    def tell(self, topic: object, news: object) -> None:
        for wanted, _, queue in self._listeners:
            if wanted == topic:
                queue.put(news)
