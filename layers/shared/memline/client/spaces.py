"""Operations on spaces and events."""

import time
from datetime import datetime
from typing import Any, Literal

from memline.client.calls import Pause, Plan, ask, drain, given, space_path, write_key
from memline.domain.errors import UnavailableError
from memline.wire.access import AccessInfo
from memline.wire.events import Accepted, EventPage, EventStatus, event_adapter
from memline.wire.fields import check_name
from memline.wire.problems import validate
from memline.wire.spaces import SpaceInfo, SpacePage, Stats


def spaces() -> Plan[list[SpaceInfo]]:
    """Return every space that the key covers, by name."""
    return [space for page in (yield from drain(SpacePage, "/v1/spaces", limit=1000)) for space in page.spaces]


def access() -> Plan[AccessInfo]:
    """Return what the key may do, and the service's chat model."""
    return (yield from ask(AccessInfo, "GET", "/v1/access"))


def stats(space: str) -> Plan[Stats]:
    """Count a space's memories: all of them, those not indexed yet, and those that could not be embedded."""
    return (yield from ask(Stats, "GET", space_path(space)))


def erase(space: str, *, wait: float = 0, idempotency_key: str | None = None) -> Plan[EventStatus]:
    """Put everything in a space out of reach, and start its removal. Once done, the event's result is the receipt.

    `wait` is how many seconds to wait for that.
    """
    accepted = yield from ask(Accepted, "DELETE", space_path(space), once=write_key(idempotency_key))
    return (yield from event(accepted.event_id, wait=wait))


def submit(
    type: Literal["add", "query", "forget", "document", "agent"],
    space: str,
    *,
    event_id: str | None = None,
    sent_at: datetime | str | None = None,
    **body: Any,
) -> Plan[str]:
    """Queue an event and return its id. The other arguments are the fields of the same call's HTTP body."""
    request = validate(event_adapter(), given(type=type, space=space, event_id=event_id, sent_at=sent_at, **body))
    return (yield from ask(Accepted, "POST", "/v1/events", request, once=write_key(None))).event_id


def event(event_id: str, *, wait: float = 0) -> Plan[EventStatus]:
    """Return an event's status. With `wait`, raise unless it is done or failed within that many seconds."""
    path, started = f"/v1/events/{check_name(event_id, 'event_id')}", time.monotonic()
    while (status := (yield from ask(EventStatus, "GET", path))).status == "queued" and wait:
        if (waited := time.monotonic() - started) > wait:
            raise UnavailableError(f"the event {event_id} is still queued", code="still_queued", event_id=event_id)
        yield Pause(min(max(waited / 5, 0.01), 1))
    return status


def failed_events(space: str) -> Plan[list[EventStatus]]:
    """Return the space's events that met an outage and can be retried."""
    return [
        event for page in (yield from drain(EventPage, space_path(space, "/events/failed"))) for event in page.events
    ]


def retry_event(event_id: str) -> Plan[None]:
    """Queue a failed event again. It keeps its time, so it cannot undo a later write or forget."""
    yield from ask(Accepted, "POST", f"/v1/events/{check_name(event_id, 'event_id')}/retry")
