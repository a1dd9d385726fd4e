"""Facts that a chat model writes."""

from memline.api.routing import SPACE, Call, CursorParameter, PathName, Routes
from memline.service.facts import control
from memline.service.upkeep import failures
from memline.wire.facts import FactSettingsRequest, FactStatus
from memline.wire.memories import FailurePage, Retried, RetryRequest

routes = Routes("facts")


@routes("GET", f"{SPACE}/facts")
def fact_status(call: Call, space: PathName) -> FactStatus:
    """Read a space's settings for facts, and its backlog

    The facts themselves are memories with the role `fact`.
    """
    return control.fact_status(call.ports, call.space(space))


@routes("PUT", f"{SPACE}/facts", writes=True)
def configure_facts(call: Call, space: PathName, body: FactSettingsRequest) -> FactStatus:
    """Switch facts on or off"""
    return control.configure_facts(call.ports, call.space(space), body, call.idempotency(body))


@routes("POST", f"{SPACE}/facts/backfill", status=202, writes=True)
def backfill_facts(call: Call, space: PathName) -> FactStatus:
    """Have the model read the turns that it has not read yet"""
    return control.backfill_facts(call.ports, call.space(space))


@routes("GET", f"{SPACE}/facts/failed")
def list_failed_turns(call: Call, space: PathName, cursor: CursorParameter = None) -> FailurePage:
    """List the turns on which the model gave no usable answer"""
    return failures.list_failed_turns(call.ports, call.space(space), cursor)


@routes("POST", f"{SPACE}/facts/retry", writes=True)
def retry_turns(call: Call, space: PathName, body: RetryRequest) -> Retried:
    """Have the model read failed turns again"""
    return control.retry_turns(call.ports, call.space(space), body)
