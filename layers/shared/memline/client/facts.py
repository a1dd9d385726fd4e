"""Operations on facts that a chat model writes, and on a memory's history."""

from collections.abc import Iterable

from memline.client.calls import Plan, ask, drain, given, space_path, write_key
from memline.client.memories import id_batches
from memline.wire.facts import FactSettingsRequest, FactStatus
from memline.wire.history import HistoryRequest, MemoryHistory
from memline.wire.memories import Failure, FailurePage, Retried, RetryRequest
from memline.wire.problems import validate


def enable(space: str, *, instructions: str | None = None, idempotency_key: str | None = None) -> Plan[FactStatus]:
    """Have the chat model write facts from the space's new turns. `instructions` tell it what to keep."""
    request = validate(FactSettingsRequest, given(enabled=True, instructions=instructions))
    return (yield from ask(FactStatus, "PUT", space_path(space, "/facts"), request, once=write_key(idempotency_key)))


def disable(space: str, *, idempotency_key: str | None = None) -> Plan[FactStatus]:
    """Stop writing facts. Those that exist stay, and still go when a source goes."""
    request = FactSettingsRequest(enabled=False)
    return (yield from ask(FactStatus, "PUT", space_path(space, "/facts"), request, once=write_key(idempotency_key)))


def status(space: str) -> Plan[FactStatus]:
    """Return the settings, and how many turns wait for the model or have failed."""
    return (yield from ask(FactStatus, "GET", space_path(space, "/facts")))


def backfill(space: str) -> Plan[FactStatus]:
    """Have the model read, in the background, every turn of the space that it has not read yet."""
    return (yield from ask(FactStatus, "POST", space_path(space, "/facts/backfill")))


def failed(space: str) -> Plan[list[Failure]]:
    """Return the turns on which the model gave no usable answer, each with its reason."""
    pages = yield from drain(FailurePage, space_path(space, "/facts/failed"))
    return [failure for page in pages for failure in page.failures]


def retry(space: str, ids: str | Iterable[str] | None = None) -> Plan[int]:
    """Have the model read these failed turns again, or all of them. Return how many are pending again."""
    chosen = [failure.id for failure in (yield from failed(space))] if ids is None else ids
    retried = 0
    for batch in id_batches(chosen):
        request = validate(RetryRequest, {"ids": batch})
        retried += (yield from ask(Retried, "POST", space_path(space, "/facts/retry"), request)).retried
    return retried


def history(space: str, id: str) -> Plan[MemoryHistory]:
    """Return a memory with its sources, its facts, what it superseded and what superseded it."""
    path, request = space_path(space, "/memories/history"), validate(HistoryRequest, {"id": id})
    whole = yield from ask(MemoryHistory, "POST", path, request)
    while whole.next:
        page = yield from ask(MemoryHistory, "POST", path, HistoryRequest(id=id, cursor=whole.next))
        whole.superseded_by += page.superseded_by
        whole.remaining = list(dict.fromkeys([*(whole.remaining or ()), *(page.remaining or ())])) or None
        whole.next = page.next
    return whole
