"""A thread's messages for those who read them inside the service. Contention means that the thread has changed."""

from collections.abc import Iterator

from memline.domain.context.window import Logged
from memline.ports import Ports
from memline.ports.store import Store
from memline.service.storage.heads import Head
from memline.service.storage.keys import Scope, message_id
from memline.service.storage.logs import Piece, read_pieces
from memline.service.threads.references import StoredMessage, resolved

_FIRST_PAGE = 32
_LARGEST_PAGE = 256


def logged(store: Store, scope: Scope, head: Head, after: int, end: int) -> Iterator[Logged]:
    """Yield messages as they are stored, without the text that they quote."""
    for seq, piece in _pieces(store, scope, head, after, end):
        yield _entry(head, seq, piece, StoredMessage.of(piece.payload))


def logged_with_quotes(ports: Ports, scope: Scope, head: Head, after: int, end: int) -> Iterator[Logged]:
    """Yield messages as their readers see them."""
    for seq, piece, stored in resolved(ports, scope, head, _pieces(ports.store, scope, head, after, end)):
        yield _entry(head, seq, piece, stored)


def _pieces(store: Store, scope: Scope, head: Head, after: int, end: int) -> Iterator[tuple[int, Piece]]:
    page = min(max(end - after, 1), _LARGEST_PAGE)
    return read_pieces(store, scope, head.strand, after, end, pops=head.pops, page=page)


def _entry(head: Head, seq: int, piece: Piece, stored: StoredMessage) -> Logged:
    memory = piece.label.memory
    # The ref names the strand in the memory's id, which after an import or a replace is not the one that holds it.
    memory_id = memory and message_id(head.name or "", memory.rpartition(".")[2], piece.label.position or piece.end)
    return Logged(seq, stored.format, stored.message, stored.occurred_at, memory_id)


def newest_first(ports: Ports, scope: Scope, head: Head | None) -> Iterator[Logged]:
    end, page = head.last_seq if head else 0, _FIRST_PAGE
    while head and end:
        after = max(end - page, 0)
        yield from reversed(list(logged_with_quotes(ports, scope, head, after, end)))
        end, page = after, min(2 * page, _LARGEST_PAGE)
