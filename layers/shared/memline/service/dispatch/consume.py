"""Acting on a message from a queue."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from memline.domain.errors import ConflictError, InvalidInputError, MemlineError, NotFoundError, UnavailableError
from memline.domain.values import dump_json, load_json
from memline.ports import Ports
from memline.ports.queue import LAST_DELIVERY, MAX_DELIVERIES, QueueMessage
from memline.ports.store import ABSENT, ContentionError, Delete, Key, Put, Write, get_one, revision_of
from memline.service.agents.inputs import take_input
from memline.service.agents.loop import NoModelHereError, run_agent
from memline.service.contexts.summaries import run_summary
from memline.service.documents.documents import take_document_event
from memline.service.documents.ingestion import run_ingestion
from memline.service.events.events import failed_event_message, is_readers, open_event
from memline.service.memories.add import add_memories
from memline.service.memories.forget import forget_memories
from memline.service.queries.query_results import query_to_keep
from memline.service.reporting import reportable
from memline.service.storage.idempotency import (
    KEPT,
    EventState,
    Idempotency,
    IdempotencyRecord,
    event_key,
    put_idempotency_record,
)
from memline.service.storage.jobs import queue_job
from memline.service.storage.keys import Prefix
from memline.service.storage.logs import clear_log
from memline.service.storage.spaces import Space, find_space, open_space
from memline.service.storage.transactions import retry_on_conflict
from memline.service.storage.webhooks import announce_deliveries, event_deliveries
from memline.service.upkeep.erase import run_erasure
from memline.service.webhooks.deliveries import run_delivery
from memline.wire.events import AddEvent, AgentEvent, AnyEvent, DocumentEvent, Event, QueryEvent
from memline.wire.fields import check_name
from memline.wire.problems import to_problem, validate

_EVENT: TypeAdapter[AnyEvent] = TypeAdapter(Event)
_JOBS: dict[str, Callable[[Ports, Key, Callable[[], bool]], bool]] = {
    Prefix.ERASURE: run_erasure,
    Prefix.LOG: clear_log,
    Prefix.INGESTION: run_ingestion,
    Prefix.RUN: run_agent,
    Prefix.SUMMARY_JOB: run_summary,
    Prefix.DELIVERY: run_delivery,
}
_JOB_KEY = re.compile(rf"[{''.join(_JOBS)}]\|[0-9a-f]{{32}} [0-9a-f-]{{1,32}}")

logger = logging.getLogger(__name__)


def consume_event(ports: Ports, queue_message: QueueMessage) -> None:
    """Act on an event once. Raising asks for another delivery, so a message that can never work does not raise."""
    message: Any = None
    try:
        message = load_json(queue_message.body)
        if job := _job(message):
            return queue_job(ports, job)
        match message:
            case {"retry": [tenant, event_id]}:
                body = failed_event_message(ports, check_name(tenant, "tenant"), check_name(event_id, "event_id"))
                return consume_event(ports, replace(queue_message, id=event_id, body=body)) if body else None
        tenant, event = read_event(message)
        event_id = event.event_id or queue_message.id
        idempotency = open_event(ports, tenant, event_id, event, queue_message.arrived_at)
    except (InvalidInputError, ConflictError) as error:
        return _refuse(ports, queue_message, message, error)
    if idempotency.record.event and idempotency.record.event.status == "queued":
        _act(ports, find_space(ports.store, tenant, event.space), event_id, event, idempotency, queue_message)
    return None


def read_event(message: Any) -> tuple[str, AnyEvent]:
    """Return a message's tenant and event."""
    if not isinstance(message, dict):
        raise InvalidInputError("must be an object", field="body")
    tenant = check_name(message.get("tenant"), "tenant")
    return tenant, validate(_EVENT, {name: value for name, value in message.items() if name != "tenant"})


def is_internal(message: Any) -> bool:
    """Whether it only points to a job or to a parked event, which have their own times."""
    return bool(_job(message)) or (isinstance(message, dict) and message.keys() == {"retry"})


def consume_job(ports: Ports, queue_message: QueueMessage, should_stop: Callable[[], bool]) -> None:
    job = _job(load_json(queue_message.body))
    if job is None:
        return ports.queue.reject(queue_message, "not a job")
    try:
        if not _JOBS[job.partition[0]](ports, job, should_stop):
            queue_job(ports, job)
    except NoModelHereError:
        if queue_message.attempt < MAX_DELIVERIES:  # After that, the sweeper brings it up again.
            raise
    return None


def _job(message: Any) -> Key | None:
    match message:
        case {"job": [str(partition), str(sort)]} if _JOB_KEY.fullmatch(f"{partition} {sort}"):
            return Key(partition, sort)
    return None


def _act(
    ports: Ports, space: Space, event_id: str, event: AnyEvent, idempotency: Idempotency, queue_message: QueueMessage
) -> None:
    try:
        if queue_message.attempt >= LAST_DELIVERY:
            raise UnavailableError("its worker timed out or stopped on every try")
        result = _result(ports, space, event_id, event, idempotency)
    except (InvalidInputError, ConflictError, NotFoundError) as error:
        _finish(ports, space, event_id, idempotency, error)
    except Exception as error:
        if queue_message.attempt < MAX_DELIVERIES:
            raise
        # Parked in its space rather than with the dead letters, where an erase could not reach it.
        cause = reportable(error)
        # A space that was never written to is not listed, and nobody would find its failure.
        if not is_readers(event_id):
            open_space(
                ports.store, space, lambda now: now if now.erased_since(idempotency.at) else now.created(idempotency.at)
            )
        _finish(ports, space, event_id, idempotency, cause, (Prefix.FAILED_EVENT, queue_message.body.encode()))
    else:
        if result is not None:
            _finish(ports, space, event_id, idempotency, None, (Prefix.RESULT, dump_json(result)))


def _result(
    ports: Ports, space: Space, event_id: str, event: AnyEvent, idempotency: Idempotency
) -> dict[str, Any] | None:
    """None means that a job has taken over, and will finish the event."""
    if isinstance(event, DocumentEvent):
        return take_document_event(ports, space, event_id, event, idempotency)
    if isinstance(event, AgentEvent):
        take_input(ports, space, event.agent, event.input, event_id, idempotency)
        return None
    if isinstance(event, AddEvent):
        return add_memories(ports, space, event.model_copy(update={"wait": False}), idempotency).model_dump(mode="json")
    if isinstance(event, QueryEvent):
        return query_to_keep(ports, space, event)
    return forget_memories(ports, space, event, idempotency, drain=True).model_dump(mode="json")


def _finish(
    ports: Ports,
    space: Space,
    event_id: str,
    idempotency: Idempotency,
    error: MemlineError | None,
    attachment: tuple[Prefix, bytes] | None = None,
) -> None:
    if error:
        logger.warning("An event failed: %s", error.code)

    def attempt() -> None:
        state = idempotency.record.event
        if state is None or state.status != "queued":
            return
        failed_event_key = space.scope.key(Prefix.FAILED_EVENT, event_id)
        failed_event = get_one(ports.store, failed_event_key) if state.generation == space.generation else None
        writes: dict[Key, Write] = (
            {failed_event_key: Delete(failed_event_key, failed_event.revision)} if failed_event else {}
        )
        if attachment:
            key = space.scope.key(attachment[0], event_id)
            # The id may have been used before, longer ago than the ledger remembers.
            writes[key] = Put(
                key, attachment[1], revision_of(get_one(ports.store, key)), scheduled_at=ports.clock.now() + KEPT
            )
        outcome = {"status": "failed", "error": to_problem(error)} if error else {"status": "done"}
        state = state.model_copy(update={**outcome, "generation": space.generation})
        deliveries = event_deliveries(ports, space.scope, event_id, state)
        idempotency.commit([*writes.values(), *deliveries], event=state)
        announce_deliveries(ports, deliveries)

    retry_on_conflict(attempt)


def _refuse(ports: Ports, queue_message: QueueMessage, message: Any, error: MemlineError) -> None:
    """Keep the message with the dead letters, and give it a status if it says whose it is."""
    problem = to_problem(error)
    logger.warning("A message was refused: %s", error.code)
    ports.queue.reject(queue_message, problem["detail"])
    if not isinstance(message, dict) or not (tenant := name_or_none(message.get("tenant"))):
        return
    state = EventState(
        type=name_or_none(message.get("type")), space=name_or_none(message.get("space")), status="failed", error=problem
    )
    event_id = name_or_none(message.get("event_id")) or queue_message.id
    scope = find_space(ports.store, tenant, state.space).scope if state.space else None
    deliveries = event_deliveries(ports, scope, event_id, state) if scope else []
    with suppress(ContentionError):  # The id belongs to an earlier event, whose status stands.
        record = IdempotencyRecord(fingerprint="", at=queue_message.arrived_at, event=state)
        ports.store.commit(
            [put_idempotency_record(event_key(tenant, event_id), record, ABSENT, ports.clock.now()), *deliveries]
        )
        announce_deliveries(ports, deliveries)


def name_or_none(value: Any) -> str | None:
    try:
        return check_name(value)
    except InvalidInputError:
        return None
