"""Optimistic concurrency over the store."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from memline.domain.errors import UnavailableError
from memline.ports.store import ContentionError

T = TypeVar("T")

_PATIENCE_SECONDS = 15


def uncontended(attempt: Callable[[], T]) -> T:
    """Run a read-decide-commit function until nobody else got in between."""
    give_up = time.monotonic() + _PATIENCE_SECONDS
    pause = 0.002
    while True:
        try:
            return attempt()
        except ContentionError:
            if time.monotonic() > give_up:
                raise UnavailableError("too many writers are changing the same data", code="contention") from None
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2, 0.2)


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
