"""Reading messages. The pages of one read always come from one state of the thread."""

from collections.abc import Iterator
from dataclasses import dataclass

from memline.domain.errors import ConflictError
from memline.ports import Ports
from memline.service.cursors import AnswerBudget, bad_cursor, from_cursor, to_cursor
from memline.service.storage.heads import Head
from memline.service.storage.keys import Scope
from memline.service.storage.logs import LogEntry, read_log
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import retry_on_conflict
from memline.service.threads.references import resolved
from memline.service.threads.threads import find_head
from memline.wire.threads import MessagePage, ReadRequest, ThreadMessage


@dataclass(frozen=True)
class MessageRange:
    """The messages that a read has yet to return. Appends since it began are not among them."""

    log_id: str
    pops: int
    after: int
    end: int
    state_version: int
    """0 unless the state is read with them."""

    @classmethod
    def of(cls, head: Head, listing: str, after: int, end: int) -> "MessageRange":
        return cls(head.log_id, head.pops, after, end, head.state_version if listing == "snapshot" else 0)

    @classmethod
    def resumed(cls, listing: str, cursor: str, head: Head | None) -> "MessageRange":
        match (from_cursor(listing, cursor) or "").split(" "):
            case [log_id, *numbers] if len(numbers) == 4 and all(n.isascii() and n.isdigit() for n in numbers):
                message_range = cls(log_id, *map(int, numbers))
            case _:
                raise bad_cursor()
        if (
            head is None
            or message_range.end > head.last_seq
            or message_range != cls.of(head, listing, message_range.after, message_range.end)
        ):
            raise ConflictError("the thread has changed since the first page; read it again", code="thread_changed")
        return message_range

    def cursor(self, listing: str, after: int) -> str | None:
        return to_cursor(listing, f"{self.log_id} {self.pops} {after} {self.end} {self.state_version}")

    def entries(self, ports: Ports, scope: Scope, limit: int) -> Iterator[tuple[int, LogEntry]]:
        end = min(self.end, self.after + limit)
        return read_log(ports.store, scope, self.log_id, self.after, end, pops=self.pops, page=max(end - self.after, 1))


def read_messages(ports: Ports, space: Space, name: str, request: ReadRequest) -> MessagePage:
    """Return messages, oldest first. An unknown thread has none."""

    def attempt() -> MessagePage:
        head = find_head(ports.store, space.scope, name, ports.clock.now())
        if request.cursor is not None:
            message_range = MessageRange.resumed("messages", request.cursor, head)
        elif head:
            after = max(request.after, 0 if request.last is None else head.last_seq - request.last)
            message_range = MessageRange.of(head, "messages", after, head.last_seq)
        if head is None:
            return MessagePage(messages=[], next=None)
        budget, messages = AnswerBudget(), []
        for seq, entry, stored in resolved(
            ports, space.scope, head, message_range.entries(ports, space.scope, request.limit)
        ):
            message = ThreadMessage(seq=seq, message=stored.message, redacted=bool(entry.header.redacted))
            if not budget.admits(message):
                break
            messages.append(message)
        after = message_range.after + len(messages)
        return MessagePage(
            messages=messages, next=message_range.cursor("messages", after) if after < message_range.end else None
        )

    return retry_on_conflict(attempt)
