"""Sends an agent an input over HTTP, and follows its turn. A worker runs the turn, whether or not anyone waits."""

import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty

from memline.domain.digest import digest
from memline.domain.errors import NotFoundError
from memline.ports import Ports
from memline.service.access import Access
from memline.service.agents.inputs import resume_turn, take_input
from memline.service.agents.state import existing_agent, load_run
from memline.service.agents.turn_log import read_turn
from memline.service.event_outcomes import event_outcome
from memline.service.storage.idempotency import Idempotency, event_key
from memline.service.storage.spaces import Space
from memline.service.storage.turns import TurnSpan
from memline.wire.agents import AgentInput, Turn, TurnEvent
from memline.wire.problems import from_problem

LONGEST_WAIT_SECONDS = 900
"""The longest wait for a turn where no gateway ends the request sooner."""

_BEAT_SECONDS = 10


def talk(
    ports: Ports, space: Space, name: str, given: AgentInput, event_id: str, *, patience: float, eager: bool
) -> Iterator[TurnEvent | None]:
    """Send the input, and yield the turn's events and finally the turn itself. None is a keep-alive.

    The same event id joins the same turn, and takes it up again if it has failed.
    """
    with ports.live.listening((space.tenant, event_id), eager=eager) as news:
        idempotency = Idempotency(
            ports, event_key(space.tenant, event_id), digest(space.name, name, given.model_dump_json())
        )
        if (state := idempotency.record.event) and state.status == "failed":
            resume_turn(ports, space.scope, event_id)
        elif not state or state.status == "queued":
            take_input(ports, space, name, given, event_id, idempotency)
        started = beat = time.monotonic()
        told = _EventRelay()
        while (waited := time.monotonic() - started) < patience:
            with suppress(Empty):
                if event := news.get(timeout=min(max(waited / 10, 0.02), 0.5)):
                    yield from told.once(event)
                    continue
            if finished := _finished(ports, space, event_id):
                yield from (new for event in finished[1] for new in told.once(event))
                yield TurnEvent(type="turn", turn=finished[0])
                return
            if waited > 0.5 and _waits_for_tools(ports, space, name):
                break
            if time.monotonic() - beat > _BEAT_SECONDS:
                beat = time.monotonic()
                yield None
    yield TurnEvent(type="turn", turn=Turn(event_id=event_id, status="queued"))


class _EventRelay:
    """Passes on each event once, with every message preceded by its tokens, even if the turn ran in another process."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._streamed = ""

    def once(self, event: TurnEvent) -> Iterator[TurnEvent]:
        if event.seq is None:
            if event.type == "token":
                self._streamed += event.text or ""
        elif event.seq in self._seen:
            return
        else:
            self._seen.add(event.seq)
        if event.type == "message" and event.text:
            _, found, self._streamed = self._streamed.partition(event.text)
            if not found:
                yield TurnEvent(type="token", text=event.text)
        yield event


def _finished(ports: Ports, space: Space, event_id: str) -> tuple[Turn, list[TurnEvent]] | None:
    state, kept = event_outcome(ports, Access(space.tenant), event_id)
    if state.status == "queued":
        return None
    if state.error:
        raise from_problem(state.error["status"], state.error | {"event_id": event_id})
    if kept is None:
        raise NotFoundError("the space has been erased since this turn")
    return read_turn(ports, space.scope, event_id, TurnSpan.decode(kept[1]))


def _waits_for_tools(ports: Ports, space: Space, name: str) -> bool:
    """Whether the agent waits for the results of tools that an earlier turn has called."""
    with suppress(NotFoundError):
        run = load_run(ports.store, space.scope, existing_agent(ports.store, space.scope, name))
        return not run.is_busy and run.added > run.taken
    return False
