"""A list of OpenAI-style messages, which becomes a thread whose messages are remembered."""

from collections.abc import Iterator
from typing import Any, Literal

from memline.client import threads
from memline.client.calls import Plan
from memline.client.transfer.kind import ExportedKind, Import, RecordWithParts
from memline.wire.fields import Name
from memline.wire.records import (
    ExportRecord,
)


class Conversation(ExportRecord):
    kind: Literal["thread"] = "thread"
    name: Name
    messages: list[dict[str, Any]]


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for record, _ in items:
        stored = [each.message for each in (yield from threads.read(target.space, record.name))]
        shared = min(len(stored), len(record.messages))
        agrees, rest = stored[:shared] == record.messages[:shared], record.messages[shared:]
        outcome = target.options.outcome(known=bool(stored), alive=bool(stored), same=agrees and not rest)
        if stored and agrees and rest:
            outcome = "replaced"  # The conversation has gone on, so nothing is lost.
        if target.options.writes(outcome):
            write, messages = (threads.append, rest) if agrees else (threads.replace, record.messages)
            yield from write(target.space, record.name, messages, remember=True, expected_seq=len(stored))
        target.outcomes[outcome] += 1


KIND = ExportedKind(Conversation, "threads", None, _restore)
