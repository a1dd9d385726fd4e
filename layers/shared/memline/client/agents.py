"""Operations on agents."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict, Unpack

import httpx

from memline.client.calls import HttpCall, Plan, ask, drain, space_path, write_key
from memline.client.spaces import event
from memline.domain.errors import UnavailableError
from memline.wire.agents import WAIT_SECONDS, Agent, AgentPage, AgentRequest, MessageRequest, Turn, TurnEvent
from memline.wire.context import Context
from memline.wire.fields import check_name
from memline.wire.problems import from_problem, validate
from memline.wire.sse import EventReader
from memline.wire.threads import Deleted

Given = str | Mapping[str, Any]
"""A user's message, or an event such as `{"type": "system_alert", "content": "..."}`."""

WAIT = 300


class AgentOptions(TypedDict, total=False):
    system: str
    blocks: list[str]
    sources: list[str]
    tools: list[dict[str, Any]]
    model: str | None
    context_tokens: int
    reply_tokens: int | None
    max_steps: int
    heartbeat_seconds: int | None


def agent_path(space: str, agent: str, rest: str = "") -> str:
    return space_path(space, f"/agents/{check_name(agent, 'agent')}{rest}")


def create(space: str, agent: str, **settings: Unpack[AgentOptions]) -> Plan[Agent]:
    """Create an agent, and those of its blocks that are missing. If it exists, raise `ConflictError`."""
    request = validate(AgentRequest, {**settings, "expected_version": 0})
    return (yield from ask(Agent, "PUT", agent_path(space, agent), request, once=write_key(None)))


def update(
    space: str, agent: str, *, expected_version: int | None = None, **settings: Unpack[AgentOptions]
) -> Plan[Agent]:
    """Change the settings that are given."""
    request = validate(AgentRequest, {**settings, "expected_version": expected_version})
    return (yield from ask(Agent, "PATCH", agent_path(space, agent), request, once=write_key(None)))


def get(space: str, agent: str) -> Plan[Agent]:
    """Describe an agent, or raise `NotFoundError`."""
    return (yield from ask(Agent, "GET", agent_path(space, agent)))


def context(space: str, agent: str) -> Plan[Context]:
    """Return what the agent's model would be given now, besides its tools."""
    return (yield from ask(Context, "GET", agent_path(space, agent, "/context")))


def list_agents(space: str) -> Plan[list[Agent]]:
    """Return a space's agents, by name."""
    return [agent for page in (yield from drain(AgentPage, space_path(space, "/agents"))) for agent in page.agents]


def delete(space: str, agent: str) -> Plan[bool]:
    """Delete an agent and its thread, and return whether it existed. Its blocks and saved facts stay."""
    return (yield from ask(Deleted, "DELETE", agent_path(space, agent), once=write_key(None))).deleted


def _request(input: Given, **options: bool) -> MessageRequest:
    return validate(MessageRequest, {"input": {"content": input} if isinstance(input, str) else input, **options})


def message(
    space: str, agent: str, input: Given, *, wait: float = WAIT, idempotency_key: str | None = None
) -> Plan[Turn]:
    """Send a message or an event, and return the turn. After `wait` seconds its status may still be `queued`.

    If the model fails, the input is kept, and the error's `details["event_id"]` is for `retry_event`.
    """
    path, request = agent_path(space, agent, "/messages"), _request(input, wait=wait >= WAIT_SECONDS)
    turn = yield from ask(Turn, "POST", path, request, once=write_key(idempotency_key))
    return (yield from _ended(turn, wait - WAIT_SECONDS if request.wait else wait))


def answer(
    space: str, agent: str, results: Mapping[str, str], *, wait: float = WAIT, idempotency_key: str | None = None
) -> Plan[Turn]:
    """Give the results of a turn's `tool_calls`, by their ids, and return the turn that follows."""
    input = {"type": "tool_results", "results": [{"id": id, "content": content} for id, content in results.items()]}
    return (yield from message(space, agent, input, wait=wait, idempotency_key=idempotency_key))


def _ended(turn: Turn, wait: float) -> Plan[Turn]:
    """Wait up to `wait` seconds for a queued turn to end, and return it as it is then."""
    if turn.status == "done" or wait <= 0:
        return turn
    try:
        status = yield from event(turn.event_id, wait=wait)
    except UnavailableError as error:
        if error.code == "still_queued":
            return turn
        raise
    if status.error:
        raise from_problem(status.error["status"], status.error | {"event_id": turn.event_id})
    return Turn.model_validate(status.result or {"event_id": turn.event_id, "status": "done"})


def open_stream(space: str, agent: str, input: Given, idempotency_key: str | None) -> Plan[httpx.Response]:
    body = _request(input, stream=True).model_dump_json(exclude_unset=True).encode()
    path, key = agent_path(space, agent, "/messages"), write_key(idempotency_key)
    response: httpx.Response = yield HttpCall("POST", path, body, idempotency_key=key, streams=True)
    return response


class Follower:
    """Reads a streamed turn's events. Used as a context manager, it turns a lost connection into our error."""

    def __init__(self) -> None:
        self._reader = EventReader()
        self._turn: Turn | None = None
        self._actions = self._messages = 0

    def feed(self, chunk: bytes) -> Iterator[TurnEvent]:
        for found in map(TurnEvent.model_validate_json, self._reader.feed(chunk)):
            if found.error:
                raise from_problem(found.error["status"], found.error)
            if found.type == "action":
                self._actions += 1
            elif found.type == "message":
                self._messages += 1
            self._turn = found.turn
            if not found.turn:
                yield found

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, httpx.HTTPError) or (error is None and self._turn is None):
            raise UnavailableError("the answer broke off, but the agent's turn goes on", code="unreachable") from error

    def rest(self, wait: float) -> Plan[list[TurnEvent]]:
        """Return the events that the stream did not deliver, ending with the turn. Waits if the turn has not ended."""
        assert self._turn
        turn = yield from _ended(self._turn, wait)
        actions = [TurnEvent(type="action", action=action) for action in turn.actions[self._actions :]]
        said = [
            TurnEvent(type=type, text=text) for text in turn.messages[self._messages :] for type in ("token", "message")
        ]
        return [*actions, *said, TurnEvent(type="turn", turn=turn)]
