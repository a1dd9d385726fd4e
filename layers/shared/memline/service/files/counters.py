"""Atomic counters. One that was never incremented is 0."""

from itertools import islice

from memline.domain import limits
from memline.domain.errors import over_limit
from memline.ports import Ports
from memline.ports.store import Put, get_one, revision_of
from memline.service.cursors import from_cursor, to_cursor
from memline.service.storage.idempotency import Idempotency, Step
from memline.service.storage.keys import Prefix
from memline.service.storage.spaces import Space, open_space
from memline.wire.files import Counter, CounterPage, IncrementRequest


def read_counter(ports: Ports, space: Space, name: str) -> Counter:
    item = get_one(ports.store, space.scope.key(Prefix.COUNTER, name))
    return Counter(value=int(item.body) if item else 0)


def list_counters(ports: Ports, space: Space, limit: int, cursor: str | None) -> CounterPage:
    items = ports.store.scan(
        space.scope.partition(Prefix.COUNTER), after=from_cursor("counters", cursor), page=limit + 1
    )
    found = [(item.key.sort, int(item.body)) for item in islice(items, limit + 1)]
    last = found[-2][0] if len(found) > limit else None
    return CounterPage(counters=dict(found[:limit]), next=to_cursor("counters", last))


def increment(ports: Ports, space: Space, name: str, request: IncrementRequest, idempotency: Idempotency) -> Counter:
    def step() -> Step:
        key = open_space(ports.store, space, lambda current: current.created(idempotency.at)).scope.key(
            Prefix.COUNTER, name
        )
        item = get_one(ports.store, key)
        value = (int(item.body) if item else 0) + request.by
        if abs(value) > limits.COUNTER:
            raise over_limit("would take the counter past", limits.COUNTER, "either side of zero", field="by")
        return [Put(key, str(value).encode(), revision_of(item))], {"value": value}

    return Counter(**idempotency.once(step))
