"""Events as their senders see them: submitting one, reading its status, and retrying it."""

import json
import secrets
from typing import Any

from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.errors import ConflictError, NotFoundError, TooLargeError
from memline.domain.time import to_micros
from memline.domain.values import dump_json
from memline.ports import Ports
from memline.service.access import Access
from memline.service.agents.inputs import resume_turn
from memline.service.agents.turn_log import read_turn
from memline.service.event_outcomes import event_outcome, find_event, read_attachment
from memline.service.queries.queued_results import read_result
from memline.service.storage.idempotency import (
    EventState,
    Idempotency,
    event_id_for,
    event_key,
    put_idempotency_record,
)
from memline.service.storage.keys import Prefix
from memline.service.storage.queue_messages import deduplication_id, group_id
from memline.service.storage.spaces import find_space
from memline.service.storage.transactions import retry_on_conflict
from memline.service.storage.turns import TurnSpan
from memline.wire.events import Accepted, AnyEvent, EventStatus

_READ_ONLY_PREFIX = "ro-"


def _read_only_id(event_id: str) -> str:
    """Return the id under which a read-only key's event is stored, which no writing key will need."""
    return _READ_ONLY_PREFIX + digest(event_id)


def is_read_only_event(event_id: str) -> bool:
    """Whether this is the stored id of an event that a read-only key has sent."""
    return event_id.startswith(_READ_ONLY_PREFIX) and len(event_id) == len(_read_only_id(""))


def _stored_id(ports: Ports, access: Access, event_id: str) -> str:
    """Return the id under which an event is stored. A read-only and a writing key that chose one id each find their
    own.
    """
    ids = [_read_only_id(event_id), event_id] if access.read_only else [event_id, _read_only_id(event_id)]
    found = ports.store.get(event_key(access.tenant, each) for each in ids)
    return next((each for each in ids if event_key(access.tenant, each) in found), event_id)


def event_time(event: AnyEvent, arrived_at: int) -> int:
    """Return when an event counts as having happened: when it arrived, or its `sent_at` if that is earlier."""
    return min(arrived_at, to_micros(event.sent_at)) if event.sent_at else arrived_at


def open_event(ports: Ports, tenant: str, event_id: str, event: AnyEvent, arrived_at: int) -> Idempotency:
    """Open the event's idempotency record, creating it if the event is new. That fixes the event's time."""
    fingerprint = digest(event.model_dump_json(exclude={"event_id", "sent_at"}, exclude_defaults=True))
    idempotency = Idempotency(ports, event_key(tenant, event_id), fingerprint, at=event_time(event, arrived_at))

    def record() -> None:
        if idempotency.record.event is None:
            idempotency.commit(event=EventState(type=event.type, space=event.space))

    retry_on_conflict(record)
    return idempotency


def event_message(tenant: str, event_id: str, event: AnyEvent) -> str:
    """Return the body of the queue message for an event, or raise if it is too large."""
    message = {**event.model_dump(mode="json", exclude_defaults=True), "tenant": tenant, "event_id": event_id}
    # SQS takes only the characters that XML does, and JSON has escaped all the others but these.
    body = dump_json(message).decode().replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
    if len(body.encode()) > limits.EVENT_BYTES:
        raise TooLargeError(
            f"an event takes at most {limits.EVENT_BYTES:,} bytes", field="body", limit=limits.EVENT_BYTES
        )
    return body


def submit_event(ports: Ports, access: Access, event: AnyEvent, idempotency_key: str | None) -> Accepted:
    tenant = access.tenant
    event_id = event.event_id or event_id_for(tenant, idempotency_key)
    if access.read_only:
        event_id = _read_only_id(event_id)
    body = event_message(tenant, event_id, event)
    state = open_event(ports, tenant, event_id, event, ports.clock.stamp()).record.event
    if state and state.status == "queued":
        deduplication = deduplication_id(tenant, event_id, body)
        ports.queue.send("events", body, group=group_id(tenant, event.space), deduplication=deduplication)
    return Accepted(event_id=event.event_id or event_id)


def event_status(ports: Ports, access: Access, event_id: str) -> EventStatus:
    state, kept = event_outcome(ports, access, _stored_id(ports, access, event_id))
    result: Any = json.loads(kept[1]) if kept else state.receipt
    if kept and state.type == "query":
        result = read_result(ports, access, kept[0], result).model_dump(mode="json")
    if kept and state.type == "agent":
        result = read_turn(ports, kept[0].scope, event_id, TurnSpan.model_validate(result))[0].model_dump(mode="json")
    return EventStatus(
        event_id=event_id, type=state.type, space=state.space, status=state.status, result=result, error=state.error
    )


def retry_event(ports: Ports, access: Access, event_id: str) -> Accepted:
    """Queue a failed event again. It keeps its time, so it cannot undo what has happened since."""
    _retry(ports, access, _stored_id(ports, access, event_id))
    return Accepted(event_id=event_id)


def _retry(ports: Ports, access: Access, event_id: str) -> None:
    _, found, first = find_event(ports, access, event_id)
    access.check(first.space, writing=not (first.type == "query" and is_read_only_event(event_id)))
    if "run" in found.progress and first.space:  # An agent has taken it.
        resume_turn(ports, find_space(ports.store, access.tenant, first.space).scope, event_id)
        return

    def requeue() -> EventState:
        item, record, state = find_event(ports, access, event_id)
        if state.status != "done" and not read_attachment(ports, access.tenant, event_id, state, Prefix.FAILED_EVENT):
            raise ConflictError("this event is not kept for a retry; send it, or a corrected one", code="not_retryable")
        if state.status == "failed":
            record.event = state.model_copy(update={"status": "queued", "error": None})
            ports.store.commit([put_idempotency_record(item.key, record, item.revision, ports.clock.now())])
        return state

    if (state := retry_on_conflict(requeue)).status != "done":
        body, group = (
            dump_json({"retry": [access.tenant, event_id]}).decode(),
            group_id(access.tenant, state.space or ""),
        )
        ports.queue.send("events", body, group=group, deduplication=secrets.token_hex(16))


def failed_event_message(ports: Ports, tenant: str, event_id: str) -> str | None:
    """Return the message that a retry stands for, unless it has succeeded or been erased since."""
    try:
        _, record, state = find_event(ports, Access(tenant), event_id)
    except NotFoundError:
        return None
    failed_event = (
        None if "run" in record.progress else read_attachment(ports, tenant, event_id, state, Prefix.FAILED_EVENT)
    )
    return failed_event[1].decode() if failed_event else None
