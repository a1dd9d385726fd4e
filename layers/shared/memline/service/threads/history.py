"""A thread's messages for those who read them inside the service. Contention means that the thread has changed."""

from collections.abc import Iterator

from memline.domain.context.window import HistoryMessage
from memline.ports import Ports
from memline.ports.store import Store
from memline.service.storage.heads import Head
from memline.service.storage.keys import Scope, message_id
from memline.service.storage.logs import LogEntry, read_log
from memline.service.threads.references import StoredMessage, resolved

_FIRST_PAGE = 32
_LARGEST_PAGE = 256


def read_history(store: Store, scope: Scope, head: Head, after: int, end: int) -> Iterator[HistoryMessage]:
    """Yield messages as they are stored, without the text that they quote."""
    for seq, log_entry in _log_entries(store, scope, head, after, end):
        yield _entry(head, seq, log_entry, StoredMessage.of(log_entry.payload))


def read_history_with_quotes(ports: Ports, scope: Scope, head: Head, after: int, end: int) -> Iterator[HistoryMessage]:
    """Yield messages as their readers see them."""
    for seq, log_entry, stored in resolved(ports, scope, head, _log_entries(ports.store, scope, head, after, end)):
        yield _entry(head, seq, log_entry, stored)


def _log_entries(store: Store, scope: Scope, head: Head, after: int, end: int) -> Iterator[tuple[int, LogEntry]]:
    page = min(max(end - after, 1), _LARGEST_PAGE)
    return read_log(store, scope, head.log_id, after, end, pops=head.pops, page=page)


def _entry(head: Head, seq: int, log_entry: LogEntry, stored: StoredMessage) -> HistoryMessage:
    memory = log_entry.header.memory
    # The ref names the strand in the memory's id, which after an import or a replace is not the one that holds it.
    memory_id = memory and message_id(
        head.name or "", memory.rpartition(".")[2], log_entry.header.position or log_entry.end
    )
    return HistoryMessage(seq, stored.format, stored.message, stored.occurred_at, memory_id)


def newest_first(ports: Ports, scope: Scope, head: Head | None) -> Iterator[HistoryMessage]:
    end, page = head.last_seq if head else 0, _FIRST_PAGE
    while head and end:
        after = max(end - page, 0)
        yield from reversed(list(read_history_with_quotes(ports, scope, head, after, end)))
        end, page = after, min(2 * page, _LARGEST_PAGE)
