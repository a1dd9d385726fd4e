"""Switching facts on and off, seeing how the work stands, and trying failed turns again."""

from memline.domain.errors import ConflictError
from memline.ports import Ports
from memline.ports.store import MAX_WRITES, Delete, Put, Write
from memline.service.chat import chat_model
from memline.service.facts.backfill import backfill_key, start_backfill
from memline.service.storage.facts import (
    ExtractionJob,
    FactSettings,
    ensure_extraction,
    extraction_key,
    is_unread,
    load_fact_settings,
    note_waiting,
    put_unread_turn,
    settings_key,
)
from memline.service.storage.idempotency import Idempotency, Step
from memline.service.storage.jobs import announce
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import load_records
from memline.service.storage.new_memories import check_and_set_text_embedder
from memline.service.storage.spaces import Space, open_space
from memline.service.storage.transactions import chunks
from memline.wire.facts import FactSettingsRequest, FactStatus
from memline.wire.memories import Retried, RetryRequest


def fact_status(ports: Ports, space: Space) -> FactStatus:
    store, scope = ports.store, space.scope
    # In the order in which a turn passes through them, so that it is never missed by all three.
    items = store.get([settings_key(scope), backfill_key(scope), extraction_key(scope)])
    pending = store.count(scope.partition(Prefix.UNREAD_TURN))
    failed = store.count(scope.partition(Prefix.FACT_FAILURE))
    settings, job = FactSettings.of(items.get(settings_key(scope))), items.get(extraction_key(scope))
    return FactStatus(
        enabled=settings.enabled,
        instructions=settings.instructions,
        pending=pending,
        failed=failed,
        backfilling=backfill_key(scope) in items,
        waiting_for=ExtractionJob.decode(job.body).waiting_for if job else None,
    )


def configure_facts(ports: Ports, space: Space, request: FactSettingsRequest, idempotency: Idempotency) -> FactStatus:
    if request.enabled:
        chat_model(ports)
        space = open_space(
            ports.store, space, lambda now: check_and_set_text_embedder(ports, now, idempotency.at, "enabled")
        )
    else:
        space = open_space(ports.store, space, lambda now: now.created(idempotency.at))

    def step() -> Step:
        settings = load_fact_settings(ports.store, space.scope)
        settings.enabled = request.enabled
        if request.instructions is not None:
            settings.instructions = request.instructions.strip() or None
        return [Put(settings_key(space.scope), settings.encode(), settings.revision)], {"enabled": request.enabled}

    idempotency.once(step)
    _resume(ports, space)
    return fact_status(ports, space)


def backfill_facts(ports: Ports, space: Space) -> FactStatus:
    _check_enabled(ports, space)
    _resume(ports, space)
    start_backfill(ports, space.scope)
    return fact_status(ports, space)


def retry_turns(ports: Ports, space: Space, request: RetryRequest) -> Retried:
    """Queue the failed ones among these turns again. While facts are off, none is."""
    store, scope, retried = ports.store, space.scope, 0
    if not load_fact_settings(store, scope).enabled:
        return Retried(retried=0)
    failed = store.get(scope.key(Prefix.FACT_FAILURE, scope.ref(memory_id)) for memory_id in request.ids)
    for keys in chunks(failed, MAX_WRITES // 2):
        unread = list(filter(is_unread, load_records(store, scope, [key.sort for key in keys])))
        writes: list[Write] = [*map(Delete, keys), *(put_unread_turn(scope, record) for record in unread)]
        ensure_extraction(ports, scope)  # Also before, so that a crash leaves no turn without a job.
        store.commit(writes)
        retried += len(unread)
    if retried:
        ensure_extraction(ports, scope)
        _resume(ports, space)
    return Retried(retried=retried)


def _resume(ports: Ports, space: Space) -> None:
    """Have a job that is held up try again now, since the caller may have just removed the cause."""
    note_waiting(ports, space.scope, None)
    announce(ports, extraction_key(space.scope))


def _check_enabled(ports: Ports, space: Space) -> None:
    if not load_fact_settings(ports.store, space.scope).enabled:
        raise ConflictError("facts are switched off in this space; enable them first", code="facts_disabled")
