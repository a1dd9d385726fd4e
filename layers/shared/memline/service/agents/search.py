"""An agent's two searches. Each page is cut to a share of the agent's window."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import Annotated, Any

from pydantic import BaseModel, Field

from memline.domain import limits
from memline.domain.chat import compact
from memline.domain.errors import InvalidInputError, NotFoundError
from memline.domain.message_formats import read_message
from memline.domain.time import from_micros, parse_time, to_micros
from memline.domain.tokens import beginning, within
from memline.ports import Ports
from memline.service.agents.prompt import within_reach
from memline.service.agents.state import StoredAgent, thread_of
from memline.service.queries.recall import recall
from memline.service.spaces import Space
from memline.service.threads.heads import Head
from memline.service.threads.logs import logged
from memline.service.threads.threads import find_head
from memline.wire.context import Recall
from memline.wire.fields import Content
from memline.wire.memories import Memory

_Page = Annotated[int, Field(ge=0, le=10_000)]
_LABEL_TOKENS = 25
_DATE_LENGTH = len("2026-03-14")


class ArchiveSearch(BaseModel):
    query: Content
    page: _Page = 0


class ConversationSearch(BaseModel):
    query: Content | None = None
    start_date: str | None = None
    end_date: str | None = None
    number: Annotated[int, Field(ge=1)] | None = None
    page: _Page = 0


class Searches:
    def __init__(self, ports: Ports, space: Space, agent: StoredAgent) -> None:
        self._ports, self._space, self._agent, self._thread = ports, space, agent, thread_of(agent.name)
        self._room = min(agent.settings.context_tokens // 7, 4000)
        self._size = min(max(self._room // 200, 3), 10)

    def archive(self, search: ArchiveSearch) -> str:
        filter = {"thread_id": {"$ne": self._thread}, **within_reach(self._agent.settings)}
        return self._by_text(search.query, filter, search.page)

    def conversation(self, search: ConversationSearch, before: int) -> str:
        """`before` is the first message of this turn, which would otherwise be the best match of its own words."""
        head = find_head(self._ports.store, self._space.scope, self._thread, self._ports.clock.now()) or Head()
        if search.number:
            return self._message(head, search.number, search.page)
        start, end = _moment(search.start_date, "start_date"), _moment(search.end_date, "end_date")
        if search.query:
            times = {
                name: from_micros(at).isoformat() for name, at in (("$gte", start), ("$lt", end)) if at is not None
            }
            filter = {"thread_id": self._thread} | ({"occurred_at": times} if times else {})
            own = logged(self._ports.store, self._space.scope, head, before - 1, head.last_seq)
            return self._by_text(search.query, filter, search.page, [entry.memory_id for entry in own])
        if start is None and end is None:
            raise InvalidInputError("give a query, a date or a number")
        first = search.page * self._size
        return self._page(list(islice(self._between(head, start, end), first, first + self._size + 1)), search.page)

    def _by_text(self, text: str, filter: dict[str, Any], page: int, unwanted: Sequence[str | None] = ()) -> str:
        first = page * self._size
        wanted = Recall.model_construct(k=min(first + self._size + 1, limits.K), filter=filter)
        found = recall(self._ports, self._space, text, wanted, leaving_out=unwanted)
        results = [(_about(hit), excerpt or hit.content) for hit, excerpt in found.hits[first:]]
        return self._page(results, page, found.degraded)

    def _between(self, head: Head, start: int | None, end: int | None) -> Iterator[tuple[dict[str, Any], str]]:
        """A thread is in the order of time, so its first message of a period is found by halving."""
        store, scope = self._ports.store, self._space.scope
        low, high = 0, head.last_seq if start is not None else 0
        while start is not None and low < high:
            middle = (low + high) // 2
            (entry,) = logged(store, scope, head, middle, middle + 1)
            low, high = (middle + 1, high) if entry.occurred_at < start else (low, middle)
        for entry in logged(store, scope, head, low, head.last_seq):
            reading = read_message(entry.format, entry.message)
            if end is not None and entry.occurred_at >= end:
                return
            if reading.text and reading.role in ("user", "assistant"):
                yield {"date": _day(entry.occurred_at), "by": reading.role, "number": entry.seq}, reading.text

    def _message(self, head: Head, seq: int, page: int) -> str:
        if seq > head.last_seq:
            raise NotFoundError(f"the last message is {head.last_seq}", field="number")
        (entry,) = logged(self._ports.store, self._space.scope, head, seq - 1, seq)
        text, start = read_message(entry.format, entry.message).text or compact(entry.message), 0
        for _ in range(min(page, len(text))):
            start += len(self._part(text, start))
        part = self._part(text, start)
        return compact({"page": page, "more": start + len(part) < len(text), "text": part})

    def _part(self, text: str, start: int) -> str:
        return beginning(text[start : start + 10 * self._room], self._room - _LABEL_TOKENS)

    def _page(self, results: Sequence[tuple[dict[str, Any], str]], page: int, degraded: Sequence[str] = ()) -> str:
        share = max(self._room // max(min(len(results), self._size), 1) - _LABEL_TOKENS, _LABEL_TOKENS)
        shown = [
            about | {"text": text if within(text, share) else beginning(text, share) + "..."}
            for about, text in results[: self._size]
        ]
        gaps = {"incomplete": True} if degraded else {}
        return compact({"page": page, "more": len(results) > self._size, **gaps, "results": shown})


def _about(memory: Memory) -> dict[str, Any]:
    if cited := memory.citation:
        facts = {"document": cited.filename or cited.document, "page": cited.page, "heading": cited.heading}
    else:
        facts = {"date": _day(to_micros(memory.occurred_at or memory.created_at)), "by": memory.author or memory.role}
    return {name: value for name, value in facts.items() if value is not None}


def _day(at: int) -> str:
    return from_micros(at).date().isoformat()


def _moment(text: str | None, field: str) -> int | None:
    """A period that ends with a date includes that day."""
    if not text:
        return None
    try:
        return to_micros(parse_time(text) + timedelta(days=field == "end_date" and len(text) == _DATE_LENGTH))
    except (InvalidInputError, OverflowError):
        raise InvalidInputError("must be a date such as 2026-03-14", field=field) from None
