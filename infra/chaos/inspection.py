"""What is looked at once the clients have finished: the index, and every stored byte."""

import math
import time
from collections.abc import Callable, Collection

from infra.chaos.clock import HOUR, SharedClock
from infra.chaos.model import KEPT, MARKER, OUT_OF_STEP, Verdict
from infra.chaos.targets import Target
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import load_records, walk
from memline.service.storage.spaces import find_space


def _lasting(look: Callable[[], list[str]], seconds: float) -> list[str]:
    """Return what is still wrong once background work has had its time."""
    give_up = time.monotonic() + seconds
    while (wrong := look()) and time.monotonic() < give_up:
        time.sleep(1)
    return wrong


def compare_index(target: Target, spaces: Collection[tuple[str, str]], verdict: Verdict, seconds: float) -> None:
    store = target.ports.store

    def look() -> list[str]:
        stored, wrong = dict[str, int](), []
        for tenant, name in spaces:
            scope = find_space(store, tenant, name).scope
            if left := store.count(scope.partition(Prefix.OUTBOX)) + store.count(scope.partition(Prefix.FAILURE)):
                wrong.append(f"{left} memories of {tenant}/{name} are still pending, or have failed")
            records = load_records(store, scope, [ref for _, ref in walk(store, scope, "created_at", None, 500)])
            stored |= {record.ref: record.sequence_number for record in records}
        indexed, verdict.compared = target.indexed(), len(stored)
        return wrong + [
            f"{ref} is {stored.get(ref)} in the store and {indexed.get(ref)} in the index"
            for ref in stored.keys() | indexed.keys()
            if stored.get(ref) != indexed.get(ref)
        ]

    verdict.findings[OUT_OF_STEP] += _lasting(look, seconds)


def search_storage(target: Target, clock: SharedClock, verdict: Verdict, excused: str, seconds: float) -> None:
    """An hour passes first, so that what a killed process has left undone falls due."""
    clock.step(HOUR)

    def look() -> list[str]:
        target.ports.store.tidy(target.ports.clock.now())
        words = MARKER.findall(target.stored_bytes().decode("latin-1"))
        if words:
            verdict.count(verdict.examined, "storage")
        return sorted(verdict.forgotten_in(" ".join(words), math.inf, of_thread=True) - set(MARKER.findall(excused)))

    verdict.findings[KEPT] += _lasting(look, seconds)
