"""Keeps background work going after the clock has been set back."""

from functools import partial

from memline.domain.time import MINUTE
from memline.ports import Ports
from memline.ports.store import MAX_WRITES, Key, Put
from memline.service.storage.keys import Kind, kind_of
from memline.service.storage.transactions import chunks, uncontended

_LONGEST_RETRY_PAUSE = 5 * MINUTE
_EXPIRE_WHEN_DUE = (Kind.BY_TIME, Kind.THREAD_NAME)
_ALL = 2**31


def bring_work_forward(ports: Ports, time_before_step: int) -> None:
    """Make the work that was due, or about to be, due now. Otherwise it would wait until the clock has caught up."""
    keys = ports.store.due(time_before_step + _LONGEST_RETRY_PAUSE, _ALL)
    for some in chunks((key for key in keys if kind_of(key) not in _EXPIRE_WHEN_DUE), MAX_WRITES):
        uncontended(partial(_make_due, ports, some))


def _make_due(ports: Ports, keys: list[Key]) -> None:
    now = ports.clock.now()
    if waiting := [item for item in ports.store.get(keys).values() if item.due and item.due > now]:
        ports.store.commit([Put(item.key, item.body, item.revision, due=now) for item in waiting])
