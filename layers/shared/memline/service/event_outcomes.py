"""Reads how an event has ended, and the result or message that is kept with it."""

from memline.domain.errors import NotFoundError
from memline.ports import Ports
from memline.ports.store import Item, get_one
from memline.service.access import Access
from memline.service.storage.idempotency import (
    EventState,
    IdempotencyRecord,
    event_key,
)
from memline.service.storage.keys import Prefix
from memline.service.storage.logs import LogEntry
from memline.service.storage.spaces import Space, find_space
from memline.service.storage.transactions import read_until_complete
from memline.service.storage.turns import FailedTurn
from memline.wire.problems import to_problem


def find_event(ports: Ports, access: Access, event_id: str) -> tuple[Item, IdempotencyRecord, EventState]:
    item = get_one(ports.store, event_key(access.tenant, event_id))
    record = IdempotencyRecord.decode(item.body) if item else None
    if not (item and record and record.event and access.covers(record.event.space)):
        raise NotFoundError("there is no such event; events are kept for 15 days")
    return item, record, record.event


def _attached_kind(state: EventState) -> Prefix | None:
    """Return the kind of item that is kept beside an event in this state. One refused as invalid has none."""
    if state.status == "done":
        return None if state.receipt else Prefix.RESULT
    if state.error and (state.type == "agent" or state.error["status"] >= 429):
        return Prefix.FAILED_EVENT
    return None


def read_attachment(
    ports: Ports, tenant: str, event_id: str, state: EventState, kind: Prefix
) -> tuple[Space, bytes] | None:
    """Return an event's result or failed message with its space, or None if it has none or the space was erased."""
    if state.space is None or state.generation is None:
        return None
    space = find_space(ports.store, tenant, state.space)
    if space.generation != state.generation:
        return None
    # The status and its attachment are one commit, and either may show first.
    expected = kind == _attached_kind(state)
    key = space.scope.key(kind, event_id)
    item = read_until_complete(lambda: get_one(ports.store, key), lambda found: bool(found) or not expected)
    return (space, item.body) if item else None


def event_outcome(ports: Ports, access: Access, event_id: str) -> tuple[EventState, tuple[Space, bytes] | None]:
    """Return an event's state, and the result that is kept for it."""
    _, record, state = find_event(ports, access, event_id)
    if state.status == "done":
        return state, read_attachment(ports, access.tenant, event_id, state, Prefix.RESULT)
    if "run" not in record.progress or state.space is None:
        return state, None
    if state.error and (failed_event := read_attachment(ports, access.tenant, event_id, state, Prefix.FAILED_EVENT)):
        key = FailedTurn.decode(failed_event[1]).reason_key(failed_event[0].scope, event_id)
        expected = state.error.get("code") in ("model_refused", "context_too_long")
        reason = read_until_complete(lambda: get_one(ports.store, key), lambda found: bool(found) or not expected)
        state.error |= {"reason": LogEntry.of(reason).payload.decode()} if reason else {}
    elif not state.error and find_space(ports.store, access.tenant, state.space).generation != state.generation:
        state.status, state.error = "failed", to_problem(NotFoundError("the agent's space has been erased"))
    return state, None
