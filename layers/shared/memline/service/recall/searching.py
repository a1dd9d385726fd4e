"""Gathers what a recall needs, with the index requests that a query makes, and hands it to the rules."""

from collections.abc import Callable, Sequence

import numpy as np

from memline.domain import limits
from memline.domain.context.prompt import Quote
from memline.domain.filters.conditions import Filter
from memline.domain.memory import Memory
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.order import Ranked
from memline.domain.recall.block import BlockLine, PromptBlock
from memline.domain.recall.excerpts import word_shares
from memline.domain.recall.gate import Evidence, is_open
from memline.domain.recall.matches import informative, relevant
from memline.domain.recall.selection import Choice, Texts, choose, fill
from memline.domain.recall.standing import Statements
from memline.domain.statements.sentences import CharacterSpan
from memline.ports import Ports
from memline.service.queries.answers import quote_of
from memline.service.queries.reading import UNREAD_HINT
from memline.service.queries.rerank import best_passage
from memline.service.queries.search import SearchOptions, SpaceSearch
from memline.service.recall.facts import FactPreference
from memline.service.recall.reading import read_request
from memline.service.storage.spaces import Space
from memline.wire.recall import RecallRequest

_TOKENS_PER_MATCH = 66
_FEWEST_MATCHES = 10
_LONGEST_GUESSED = 20_000
"""Characters. Up to here, where a passage lies is guessed from its number."""


class RecallSearch:
    """`is_new` tells the memories that the model is not shown anyway."""

    def __init__(
        self,
        ports: Ports,
        spaces: Sequence[Space],
        request: RecallRequest,
        filter: Filter,
        is_new: Callable[[Memory], bool],
    ) -> None:
        self._embedder, self._request, self._filter, self._is_new = ports.embedder, request, filter, is_new
        self._asked, self._cut, outage = read_request(ports, spaces, request)
        self._vector = self._asked.query.vector
        embedded = self._vector is not None
        self._search = SpaceSearch(ports, spaces, with_vectors=embedded, needs_statements=embedded)
        self._search.inline.outage = self._search.inline.outage or outage
        self._entries: dict[str, IndexEntry] = {}
        self._quotes: dict[str, Quote] = {}

    @property
    def degraded(self) -> list[str]:
        gaps = self._search.gaps | ({"query_length"} if self._cut else set())
        return [*self._search.outages, *sorted(gaps)]

    @property
    def hint(self) -> str | None:
        return UNREAD_HINT if self._asked.query.unread else None

    def fill(self, block: PromptBlock) -> None:
        choices = self._choices(self._matches())
        if self._search.outages and not choices:
            raise self._search.nothing_found()
        wanted = word_shares(self._asked, self._search.measured()[1])
        fill(block, choices, Texts(self._quote, self._nearest_passage, wanted))

    def source(self, line: BlockLine) -> tuple[Memory, float | None]:
        """Return a line's memory, and the cosine of its best passage."""
        entry = self._entries[line.ref]
        if self._vector is None or not len(entry.vectors):
            return self._search.memory(entry), None
        return self._search.memory(entry), round(float(np.vecdot(entry.vectors, self._vector).max()), 6)

    def _matches(self) -> list[Ranked]:
        """Look further if repeats, acknowledgements and what is in view have taken most of the places."""
        request, search = self._request, self._search
        count = min(max(request.budget_tokens // _TOKENS_PER_MATCH, request.k or 0, _FEWEST_MATCHES), limits.K)
        for asked in sorted({count, limits.K}):
            hits = search.find(
                SearchOptions(self._asked.query, "keyword" if self._vector is None else "hybrid", asked, self._filter)
            )
            new = [hit for hit in hits if self._is_new(search.memory(hit.entry))]
            kept = informative(new, lambda entry: search.memory(entry).content, self._asked.text)
            if len(hits) < asked or len({hit.entry.terms.tobytes() for hit in kept}) >= count // 3:
                break
        return kept

    def _choices(self, matches: list[Ranked]) -> list[Choice]:
        """Choose by the index's entries, and choose again without those that the store no longer bears out."""
        search, asked, gate = self._search, self._asked, self._request.gate
        candidates, statistics = search.measured()
        entries = (*search.with_statements(self._filter), *(hit.entry for hit in matches))
        self._entries = {entry.ref: entry for entry in entries}
        verified = {hit.entry.ref for hit in matches}
        while True:
            statements = Statements(self._entries.values(), asked)
            if not is_open(Evidence.of(matches, candidates, statistics, statements, asked), asked, gate):
                return []
            worthy = relevant(matches, candidates, statements, asked, gate)
            choices = choose(worthy, statements, asked.intent, self._request.budget_tokens)
            chosen = list({e.ref: e for c in choices for e in c.entries() if e.ref not in verified}.values())
            unusable = search.gone(chosen, self._filter)
            unusable |= {e.ref for e in chosen if e.ref not in unusable and not self._is_new(search.memory(e))}
            if not unusable:
                return FactPreference(search, self._entries, statements, self._filter).applied_to(choices)
            self._entries = {ref: entry for ref, entry in self._entries.items() if ref not in unusable}

    def _quote(self, entry: IndexEntry) -> Quote:
        if entry.ref not in self._quotes:
            space = self._search.space(entry).name if self._request.other_spaces else None
            self._quotes[entry.ref] = quote_of(self._search.memory(entry), space)
        return self._quotes[entry.ref]

    def _nearest_passage(self, entry: IndexEntry) -> CharacterSpan | None:
        memory, passages = self._search.memory(entry), len(entry.vectors)
        if self._vector is None or passages < 2:
            return None
        if len(memory.content) <= _LONGEST_GUESSED:
            best = int(np.vecdot(entry.vectors, self._vector).argmax())
            length = len(memory.content) / (passages - 0.5)
            return int(length * best), int(length * (best + 1))
        passage = best_passage(self._embedder, memory, entry, self._vector) or ""
        start = memory.content.find(passage)
        return (start, start + len(passage)) if passage and start >= 0 else None
