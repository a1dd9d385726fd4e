"""An agent's two search tools. Each page of results fits a share of its window, and has references to its sources."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from memline.domain import limits
from memline.domain.context.chat import compact
from memline.domain.context.message_formats import read_message
from memline.domain.errors import InvalidInputError, NotFoundError
from memline.domain.filters.syntax import without_ids
from memline.domain.text.tokens import beginning, within
from memline.domain.time import from_micros, parse_time, to_micros
from memline.domain.values import cut
from memline.ports import Ports
from memline.service.agents.prompt import within_reach
from memline.service.agents.state import StoredAgent, thread_of
from memline.service.queries.query import answer_query
from memline.service.storage.heads import Head
from memline.service.storage.memories import load_records
from memline.service.storage.spaces import Space
from memline.service.threads.history import read_history, read_history_with_quotes
from memline.service.threads.quoting import Quotable
from memline.service.threads.references import entries_at
from memline.service.threads.threads import find_head
from memline.wire.fields import Content
from memline.wire.queries import Hit, QueryRequest
from memline.wire.references import Reference

_Page = Annotated[int, Field(ge=0, le=10_000)]
_QUERY_BYTES = 2000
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


class SearchResult(NamedTuple):
    content: str
    references: list[Reference]


class _Match(NamedTuple):
    source: Quotable
    where: dict[str, Any]
    """The fields of a reference that name the source."""
    excerpt: str | None = None


class Searches:
    def __init__(self, ports: Ports, space: Space, agent: StoredAgent) -> None:
        self._ports, self._space, self._agent, self._thread = ports, space, agent, thread_of(agent.name)
        self._room = min(agent.settings.context_tokens // 7, 4000)
        self._size = min(max(self._room // 200, 3), 10)

    def archive(self, search: ArchiveSearch) -> SearchResult:
        filter = {"thread_id": {"$ne": self._thread}, **within_reach(self._agent.settings)}
        return self._by_text(search.query, filter, search.page)

    def conversation(self, search: ConversationSearch, before: int) -> SearchResult:
        """Search the agent's thread by text, dates or message number.

        `before` is the first message of this turn. The turn is left out, or it would be the best match for its own
        words.
        """
        head = self._head()
        if search.number:
            return self._message(head, search.number, search.page)
        start, end = _moment(search.start_date, "start_date"), _moment(search.end_date, "end_date")
        if search.query:
            times = {
                name: from_micros(at).isoformat() for name, at in (("$gte", start), ("$lt", end)) if at is not None
            }
            filter = {"thread_id": self._thread} | ({"occurred_at": times} if times else {})
            own = read_history(self._ports.store, self._space.scope, head, before - 1, head.last_seq)
            return self._by_text(search.query, filter, search.page, [entry.memory_id for entry in own])
        if start is None and end is None:
            raise InvalidInputError("give a query, a date or a number")
        first = search.page * self._size
        return self._page(list(islice(self._between(head, start, end), first, first + self._size + 1)), search.page)

    def _by_text(
        self, text: str, filter: dict[str, Any], page: int, unwanted: Sequence[str | None] = ()
    ) -> SearchResult:
        """Page through a plain query. The model asked for a search, so there is no gate and nothing is added."""
        first, ids = page * self._size, [memory_id for memory_id in unwanted if memory_id]
        count = min(first + self._size + 1, limits.K)
        narrower, filtered_out = without_ids(filter, ids)
        request = QueryRequest.model_construct(
            text=cut(text.strip(), _QUERY_BYTES),
            k=min(count + len(ids) - filtered_out, limits.K),
            filter=narrower,
            mode="keyword" if self._space.supplied else "hybrid",
            budget_tokens=1,
        )
        result, _, excerpts = answer_query(self._ports, self._space, request)
        hits = [pair for pair in zip(result.hits, excerpts, strict=True) if pair[0].id not in ids][first:count]
        return self._page(list(self._matches(hits)), page, [gap for gap in result.degraded if gap != "query_length"])

    def _head(self) -> Head:
        return find_head(self._ports.store, self._space.scope, self._thread, self._ports.clock.now()) or Head()

    def _matches(self, hits: Sequence[tuple[Hit, str | None]]) -> Iterator[_Match]:
        """Yield a match for each live hit.

        A memory of the agent's own thread is named by its message's number, as a restored snapshot gives it a new id.
        """
        scope, now = self._space.scope, self._ports.clock.now()
        ends = [hit.id.rpartition("/")[2] for hit, _ in hits if hit.thread_id == self._thread]
        seqs = [int(end) for end in ends if end.isdecimal()]
        entries = entries_at(self._ports, scope, self._head(), seqs) if seqs else {}
        own = {(entry.header.memory, entry.log_id): seq for seq, entry in entries.items()}
        records = load_records(self._ports.store, scope, [scope.ref(hit.id) for hit, _ in hits])
        for (_, excerpt), record in zip(hits, records, strict=True):
            if (memory := record.alive(now)) is None:
                continue
            where: dict[str, Any] = {"memory": record.ref, "arrived_at": from_micros(record.arrival)}
            if seq := next((own[record.ref, s] for s in record.log_ids if (record.ref, s) in own), None):
                where = {"seq": seq, "remembered": True}
            yield _Match(Quotable.of_memory(memory), where, excerpt)

    def _between(self, head: Head, start: int | None, end: int | None) -> Iterator[_Match]:
        """Yield the messages of a period. A thread is in order of time, so the first is found by binary search."""
        store, scope = self._ports.store, self._space.scope
        low, high = 0, head.last_seq if start is not None else 0
        while start is not None and low < high:
            middle = (low + high) // 2
            (entry,) = read_history(store, scope, head, middle, middle + 1)
            low, high = (middle + 1, high) if entry.occurred_at < start else (low, middle)
        for entry in read_history(store, scope, head, low, head.last_seq):
            reading = read_message(entry.format, entry.message)
            if end is not None and entry.occurred_at >= end:
                return
            if reading.text and reading.role in ("user", "assistant"):
                yield _Match(Quotable.of_message(entry), {"seq": entry.seq})

    def _message(self, head: Head, seq: int, page: int) -> SearchResult:
        if seq > head.last_seq:
            raise NotFoundError(f"the last message is {head.last_seq}", field="number")
        (entry,) = read_history_with_quotes(self._ports, self._space.scope, head, seq - 1, seq)
        text, start = Quotable.of_message(entry).text, 0
        for _ in range(min(page, len(text))):
            start += len(self._part(text, start))
        part = self._part(text, start)
        reference = Reference(place="text", seq=seq, start=start, end=start + len(part), length=len(text))
        return SearchResult(compact({"page": page, "more": reference.end < len(text), "text": part}), [reference])

    def _part(self, text: str, start: int) -> str:
        return beginning(text[start : start + 10 * self._room], self._room - _LABEL_TOKENS)

    def _page(self, matches: Sequence[_Match], page: int, degraded: Sequence[str] = ()) -> SearchResult:
        share = max(self._room // max(min(len(matches), self._size), 1) - _LABEL_TOKENS, _LABEL_TOKENS)
        references = [_reference(match, share) for match in matches[: self._size]]
        shown = [
            match.source.about | {"text": match.source.part(reference)}
            for match, reference in zip(matches, references, strict=False)
        ]
        gaps = {"incomplete": True} if degraded else {}
        content = compact({"page": page, "more": len(matches) > self._size, **gaps, "results": shown})
        return SearchResult(content, references)


def _reference(match: _Match, tokens: int) -> Reference:
    """Return a reference to as much of the matching text as fits in `tokens`."""
    source_text = match.source.text
    text = match.excerpt if match.excerpt and match.excerpt in source_text else source_text
    start, part = source_text.find(text), text if within(text, tokens) else beginning(text, tokens)
    cut = len(part) < len(text) or None
    return Reference(
        place="results", **match.where, start=start, end=start + len(part), length=len(source_text), cut=cut
    )


def _moment(text: str | None, field: str) -> int | None:
    """Parse one bound of a period. An end date without a time includes that day."""
    if not text:
        return None
    try:
        moment = parse_time(text)
        if field == "end_date" and len(text) == _DATE_LENGTH:
            moment += timedelta(days=1)
        return to_micros(moment)
    except (InvalidInputError, OverflowError):
        raise InvalidInputError("must be a date such as 2026-03-14", field=field) from None
