"""Keeps background work going after the clock has been set back."""

from functools import partial

from memline.domain.time import MINUTE
from memline.ports import Ports
from memline.ports.store import MAX_WRITES, Key, Put
from memline.service.storage.transactions import chunks, retry_on_conflict

_LONGEST_RETRY_PAUSE = 5 * MINUTE
_ALL = 2**31


def bring_work_forward(ports: Ports, time_before_step: int) -> None:
    """Reschedule for now the work that was ready, or nearly so, before the clock was set back.

    Otherwise it would wait until the clock has caught up.
    """
    keys = ports.store.scheduled_by(time_before_step + _LONGEST_RETRY_PAUSE, _ALL)
    movable = (key for key in keys if (kind := ports.registry.kind_of(key)) and not kind.scheduled_time_is_expiry)
    for some in chunks(movable, MAX_WRITES):
        retry_on_conflict(partial(_make_due, ports, some))


def _make_due(ports: Ports, keys: list[Key]) -> None:
    now = ports.clock.now()
    if waiting := [item for item in ports.store.get(keys).values() if item.scheduled_at and item.scheduled_at > now]:
        ports.store.commit([Put(item.key, item.body, item.revision, scheduled_at=now) for item in waiting])
