"""Looking at dead letters, and sending them again without changing their time."""

import secrets
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from pydantic import BaseModel

from memline.domain.errors import InvalidInputError
from memline.domain.time import from_micros
from memline.domain.values import load_json
from memline.ports.dead_letters import DeadLetter, DeadLetters
from memline.ports.queue import Queue, QueueMessage
from memline.service.dispatch.consume import is_internal, name_or_none, read_event
from memline.service.events.events import event_message, event_time
from memline.service.storage.queue_messages import group_id


class DeadLetterInfo(BaseModel):
    id: str
    arrived_at: datetime
    tenant: str | None
    space: str | None
    reason: str
    body: str


def describe(letter: DeadLetter) -> DeadLetterInfo:
    queue_message = letter.queue_message
    try:
        message: Any = load_json(queue_message.body)
    except InvalidInputError:
        message = None
    fields = message if isinstance(message, dict) else {}
    return DeadLetterInfo(
        id=queue_message.id,
        arrived_at=from_micros(queue_message.arrived_at),
        tenant=name_or_none(fields.get("tenant")),
        space=name_or_none(fields.get("space")),
        reason=letter.reason or "it could not be handled on any delivery",
        body=queue_message.body,
    )


def take_each(letters: DeadLetters, handled: Callable[[DeadLetter], bool]) -> Iterator[bool]:
    """Remove the letters that the function deals with, and yield for each whether it did."""
    # A letter that is refused again comes back, so stop after as many as there are now.
    waiting = max(letters.count(), 1)
    with letters.reading() as found:
        for letter in islice(found, waiting):
            if done := handled(letter):
                letters.remove(letter)
            yield done


def send_again(queue: Queue, letter: DeadLetter) -> bool:
    """Queue the letter, unless it is not a valid message."""
    try:
        body, group = _with_its_time(letter.queue_message)
    except InvalidInputError:
        return False
    queue.send("events", body, group=group, deduplication=secrets.token_hex(16))
    return True


def _with_its_time(queue_message: QueueMessage) -> tuple[str, str]:
    message = load_json(queue_message.body)
    if is_internal(message):
        return queue_message.body, queue_message.id
    tenant, event = read_event(message)
    # Record the original time. The broker would give it a new one, and an old add could then undo a forget.
    dated = event.model_copy(update={"sent_at": from_micros(event_time(event, queue_message.arrived_at))})
    return event_message(tenant, event.event_id or queue_message.id, dated), group_id(tenant, event.space)
