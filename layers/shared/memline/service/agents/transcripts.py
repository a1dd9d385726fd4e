"""Stores a conversation that its client sends whole every time, so that each turn is stored once."""

from collections.abc import Sequence

from pydantic import BaseModel

from memline.domain import limits
from memline.domain.chat import Chat, compact
from memline.domain.digest import digest
from memline.domain.message_formats import read_message
from memline.ports import Ports
from memline.ports.store import Key, Put
from memline.service.layout import Kind, Scope
from memline.service.spaces import Space
from memline.service.threads.logs import logged
from memline.service.threads.thread_writes import Draft, plan_append
from memline.service.threads.threads import find_head
from memline.service.transactions import uncontended

_REPLIES_TRIED = 20


class _Bookmark(BaseModel):
    """Where a reply was stored. It is found by that reply and the message before, so old ones may be left out."""

    thread: str
    strand: str
    seq: int


def _identity(message: Chat) -> str:
    """Clients add fields to what they resend, and trim its text."""
    reading = read_message("openai", message)
    calls = [(call.id, call.name) for call in reading.tool_calls]
    said = reading.text.strip() or compact(message.get("content") or "")
    return digest(reading.role or "", said, compact(calls), compact([call for call, _ in reading.results]))


def _bookmark_key(scope: Scope, thread: str | None, identities: Sequence[str], end: int) -> Key:
    return scope.key(Kind.BOOKMARK, digest(scope.id, thread or "", *identities[max(end - 2, 0) : end]))


def store_turns(ports: Ports, space: Space, thread: str | None, messages: Sequence[Chat], reply: Chat) -> None:
    """Append the reply and what the thread lacks of the messages before it. Instructions are not turns."""
    scope, store = space.scope, ports.store
    turns = [message for message in (*messages, reply) if message["role"] not in ("system", "developer")]
    identities = list(map(_identity, turns))
    replies = [end for end, turn in enumerate(turns[:-1], 1) if turn["role"] == "assistant"][: -_REPLIES_TRIED - 1 : -1]

    def resumption() -> tuple[str, int, int]:
        """Return the thread, how many of the turns are known to be in it, and where those end."""
        keys = {end: _bookmark_key(scope, thread, identities, end) for end in replies}
        items = store.get(set(keys.values())) if keys else {}
        for end, key in keys.items():
            mark = _Bookmark.model_validate_json(items[key].body) if key in items else None
            head = find_head(store, scope, mark.thread, ports.clock.now()) if mark else None
            if mark and head and head.strand == mark.strand and mark.seq <= head.last_seq:
                return mark.thread, end, mark.seq
        return thread or f"chat-{digest(identities[0])[:16]}", 0, 0

    def attempt() -> None:
        name, known, seq = resumption()
        now = ports.clock.now()
        head = find_head(store, scope, name, now)
        # A retry, or a request for another answer, finds its turns after the bookmark.
        later = (
            logged(store, scope, head, max(seq, head.last_seq - limits.PROXY_MESSAGES), head.last_seq) if head else ()
        )
        for entry in later:
            if known < len(turns) and _identity(entry.message) == identities[known]:
                known += 1
        if drafts := [Draft(turn, "openai", now, turn["role"] != "tool") for turn in turns[known:]]:
            writes, after = plan_append(ports, space, name, drafts, expected_seq=head.last_seq if head else 0)
            mark = _Bookmark(thread=name, strand=after.strand, seq=after.last_seq).model_dump_json().encode()
            store.commit([*writes, Put(_bookmark_key(scope, thread, identities, len(turns)), mark)])

    uncontended(attempt)
