"""Reads from an agent's thread what it did in a turn."""

from collections.abc import Iterable, Iterator

from memline.domain.context.chat import parsed_arguments
from memline.domain.context.message_formats import ParsedCall, read_message, sent_text
from memline.domain.context.window import HistoryMessage
from memline.ports import Ports
from memline.service.agents.state import thread_of
from memline.service.storage.keys import Scope
from memline.service.storage.transactions import read_until_complete, retry_on_conflict
from memline.service.storage.turns import TurnSpan
from memline.service.threads.history import read_history_with_quotes
from memline.service.threads.threads import find_head
from memline.wire.agents import Action, ToolCall, Turn, TurnEvent

ERROR = "Error: "


def read_span(ports: Ports, scope: Scope, span: TurnSpan) -> list[HistoryMessage]:
    """Return those of a turn's messages that the thread still has."""

    def attempt() -> list[HistoryMessage]:
        # A turn's last message is committed with its result, and may show a moment later.
        head = read_until_complete(
            lambda: find_head(ports.store, scope, thread_of(span.agent), ports.clock.now()),
            lambda found: found is None or found.log_id != span.log_id or found.last_seq >= span.last_seq,
        )
        if head is None or head.log_id != span.log_id:
            return []
        return list(read_history_with_quotes(ports, scope, head, span.first_seq - 1, min(span.last_seq, head.last_seq)))

    return retry_on_conflict(attempt)


def outcome(seq: int, call: ParsedCall, result: str) -> TurnEvent:
    """Return the event for a finished tool call: a message if it spoke to the user, and otherwise an action."""
    failed = result.startswith(ERROR)
    if not failed and (text := sent_text(call)):
        return TurnEvent(type="message", seq=seq, text=text)
    action = Action(
        tool=call.name or "", arguments=parsed_arguments(call.arguments) or {}, result=result, failed=failed
    )
    return TurnEvent(type="action", seq=seq, action=action)


def turn_events(
    entries: Iterable[HistoryMessage], *, by_user: bool, unanswered: dict[str, ParsedCall]
) -> Iterator[TurnEvent]:
    """Yield what was said and done. The calls that got no result are left in `unanswered`."""
    for entry in entries:
        reading = read_message("openai", entry.message)
        unanswered |= {call.id: call for call in reading.tool_calls if call.id}
        for call_id, _ in reading.results:
            if call := unanswered.pop(call_id, None):
                yield outcome(entry.seq, call, reading.text)
        if by_user and reading.role == "assistant" and reading.text.strip() and not reading.tool_calls:
            yield TurnEvent(type="message", seq=entry.seq, text=reading.text)


def read_turn(ports: Ports, scope: Scope, event_id: str, span: TurnSpan) -> tuple[Turn, list[TurnEvent]]:
    """Return a finished turn and its events, rebuilt from the thread."""
    unanswered: dict[str, ParsedCall] = {}
    events = list(turn_events(read_span(ports, scope, span), by_user=span.by_user, unanswered=unanswered))
    calls = [
        ToolCall(id=call_id, name=call.name or "", arguments=parsed_arguments(call.arguments) or {})
        for call_id, call in unanswered.items()
    ]
    turn = Turn(
        event_id=event_id,
        status="done",
        messages=[event.text for event in events if event.text],
        actions=[event.action for event in events if event.action],
        tool_calls=calls if span.stop_reason == "tool_calls" else [],
        stop_reason=span.stop_reason,
        first_seq=span.first_seq,
        last_seq=span.last_seq,
    )
    return turn, events
