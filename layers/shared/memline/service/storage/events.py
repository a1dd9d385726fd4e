"""Ends an event whose work a job has taken over."""

from typing import Any

from memline.domain.errors import MemlineError
from memline.ports import Ports
from memline.ports.store import Put, Write, revision_of
from memline.service.storage.idempotency import KEPT, EventState, IdempotencyRecord, event_key, put_idempotency_record
from memline.service.storage.keys import Prefix, Scope
from memline.service.storage.webhooks import event_deliveries
from memline.wire.problems import to_problem


def outcome_writes(
    ports: Ports,
    scope: Scope,
    event_id: str,
    type: str,
    error: MemlineError | None,
    *,
    kept: tuple[Prefix, bytes] | None = None,
    receipt: dict[str, Any] | None = None,
) -> list[Write]:
    """Return the event's status, what is kept of it in its space, and its webhooks' deliveries."""
    key, now = event_key(scope.tenant, event_id), ports.clock.now()
    kept_key = scope.key(kept[0], event_id) if kept else key
    items = ports.store.get({key, kept_key})
    record = IdempotencyRecord.decode(items[key].body) if key in items else IdempotencyRecord(fingerprint=type, at=now)
    record.event = EventState(type=type, space=scope.space, generation=scope.generation, status="done")
    if error:
        record.event.status, record.event.error = "failed", to_problem(error)
    else:
        record.event.receipt = receipt
    writes: list[Write] = [put_idempotency_record(key, record, revision_of(items.get(key)), now)]
    if kept:
        writes.append(Put(kept_key, kept[1], revision_of(items.get(kept_key)), scheduled_at=now + KEPT))
    return [*writes, *event_deliveries(ports, scope, event_id, record.event)]
