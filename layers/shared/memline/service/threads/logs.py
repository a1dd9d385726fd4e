"""A thread's messages for those who read them inside the service. Contention means that the thread has changed."""

import json
from collections.abc import Iterator

from memline.domain.window import Logged
from memline.ports.store import Store
from memline.service.layout import Scope, message_id
from memline.service.threads.heads import Head
from memline.service.threads.strands import read_pieces

_FIRST_PAGE = 32
_LARGEST_PAGE = 256


def logged(store: Store, scope: Scope, head: Head, after: int, end: int) -> Iterator[Logged]:
    page = min(max(end - after, 1), _LARGEST_PAGE)
    for seq, piece in read_pieces(store, scope, head.strand, after, end, pops=head.pops, page=page):
        stored, memory = json.loads(piece.payload), piece.label.memory
        # The ref names the strand in the memory's id, which after an import is not the one that holds it.
        memory_id = memory and message_id(head.name or "", memory.rpartition(".")[2], piece.end)
        yield Logged(seq, stored["format"], stored["message"], stored["occurred_at"], memory_id)


def newest_first(store: Store, scope: Scope, head: Head | None) -> Iterator[Logged]:
    end, page = head.last_seq if head else 0, _FIRST_PAGE
    while head and end:
        after = max(end - page, 0)
        yield from reversed(list(logged(store, scope, head, after, end)))
        end, page = after, min(2 * page, _LARGEST_PAGE)
