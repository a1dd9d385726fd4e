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
_REREAD_PAUSES = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)


def retry_on_conflict(attempt: Callable[[], T]) -> T:
    """Run a function that reads, decides and commits, again and again until no other writer gets in between."""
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


def read_until_complete(read: Callable[[], T], is_complete: Callable[[T], bool]) -> T:
    """Read again while the answer looks like part of a commit that is still landing, and return the last answer.

    A commit lands within milliseconds, so what is still missing after half a second is taken to be gone.
    """
    found = read()
    for pause in _REREAD_PAUSES:
        if is_complete(found):
            break
        time.sleep(pause)
        found = read()
    return found


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
