"""Taking a thread out as portable JSON, and putting it in."""

from itertools import takewhile

from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError, over_limit
from memline.domain.time import from_micros, to_micros
from memline.ports import Ports
from memline.ports.store import ContentionError
from memline.service.cursors import AnswerBudget
from memline.service.storage.heads import Head
from memline.service.storage.idempotency import Idempotency
from memline.service.storage.memories import load_message_records
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import retry_on_conflict
from memline.service.threads.references import resolved, to_store
from memline.service.threads.thread_reads import MessageRange
from memline.service.threads.thread_writes import Draft, ThreadWrite
from memline.service.threads.threads import ThreadEdit, find_head, get_state, no_thread
from memline.wire.snapshots import KIND, VERSION, Snapshot, SnapshotMessage
from memline.wire.threads import Appended
from memline.wire.uploads import Upload

_PAGE_BYTES = limits.MIB
"""A page must fit a request even after a client has escaped all that is not ASCII."""


def take_snapshot(ports: Ports, space: Space, name: str, cursor: str | None) -> Snapshot:
    """Return one page. The last has the state, and is refused if that has changed since the first."""
    return retry_on_conflict(lambda: _page(ports, space, name, cursor))


def _page(ports: Ports, space: Space, name: str, cursor: str | None) -> Snapshot:
    head = find_head(ports.store, space.scope, name, ports.clock.now())
    if cursor is not None:
        message_range = MessageRange.resumed("snapshot", cursor, head)
    elif head:
        message_range = MessageRange.of(head, "snapshot", 0, head.last_seq)
    if head is None:
        raise no_thread()
    budget = AnswerBudget(_PAGE_BYTES)
    messages = _messages(ports, space, head, message_range, budget)
    after = message_range.after + len(messages)
    state = get_state(ports, space, name) if after == message_range.end else None
    if state and state.version not in (0, head.state_version):
        raise ContentionError
    if state and not budget.admits(state):
        state = None  # It gets a page of its own.
    alone = cursor is None and state is not None
    return Snapshot.model_construct(
        kind=KIND,
        version=VERSION,
        thread=name,
        last_seq=message_range.end,
        expires_at=None if head.expires_at is None else from_micros(head.expires_at),
        messages=messages,
        has_state=bool(state and state.version),
        state=state.state if state else None,
        upload=None if alone else digest(message_range.log_id, message_range.pops, message_range.end),
        next=None if state else message_range.cursor("snapshot", after),
        checksum="",
    ).sealed()


def _messages(
    ports: Ports, space: Space, head: Head, message_range: MessageRange, budget: AnswerBudget
) -> list[SnapshotMessage]:
    found: list[tuple[SnapshotMessage, str | None]] = []
    read = AnswerBudget(_PAGE_BYTES)  # Bounds the read. Fewer may fit the page once they have their metadata.
    for seq, entry, stored in resolved(
        ports, space.scope, head, message_range.entries(ports, space.scope, limits.MESSAGES)
    ):
        if not read.admits(message := SnapshotMessage.model_construct(seq=seq, remember=False, **stored.portable())):
            break
        found.append((message, entry.header.memory))
    # A memory that has been forgotten must not come back with its thread.
    records, now = load_message_records(ports.store, space.scope, [ref for _, ref in found if ref]), ports.clock.now()
    alive = {record.ref: memory for record in records if (memory := record.alive(now))}
    for message, ref in found:
        if ref in alive:
            message.remember, message.metadata = True, alive[ref].metadata or None
    return list(takewhile(budget.admits, (message for message, _ in found)))


def put_snapshot(ports: Ports, space: Space, name: str, page: Snapshot, idempotency: Idempotency) -> Appended:
    """Stage one page of a snapshot. The last page replaces the thread with all of them at once."""
    if len(page.messages) > limits.MESSAGES:
        raise over_limit("has more than", limits.MESSAGES, "items", field="messages")

    def adjust(edit: ThreadEdit) -> None:
        if page.expires_at and to_micros(page.expires_at) <= edit.now:
            message = f"the snapshot's thread expired at {page.expires_at.isoformat()}, so nothing of it would remain"
            raise InvalidInputError(message, code="expired_snapshot", field="expires_at")
        edit.head.expires_at = to_micros(page.expires_at) if page.expires_at else None
        edit.set_state(page.state, present=page.has_state)

    drafts = [
        Draft(
            m.message,
            m.format,
            to_micros(m.occurred_at),
            m.remember,
            to_store(space.scope, m.references),
            copied=True,
            metadata=m.metadata,
        )
        for m in page.messages
    ]
    upload = Upload(id=page.upload, offset=page.offset, last=page.next is None) if page.upload else None
    return ThreadWrite(ports, space, name, drafts, idempotency).run(upload, adjust, replace=True)
