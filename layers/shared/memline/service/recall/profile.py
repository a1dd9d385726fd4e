"""The profile: every certain statement of a space, newest first, with repeats as one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from memline.domain.facts.coverage import covering_facts
from memline.domain.filters.conditions import Filter
from memline.domain.memory import Memory
from memline.domain.statements.finding import CERTAIN, clear_subjects, unpack_statements
from memline.domain.statements.sentences import CharacterSpan
from memline.domain.time import from_micros
from memline.ports import Ports
from memline.service.cursors import from_cursor, take_page
from memline.service.deployment import lacks_statements
from memline.service.indexing.embedding import InlineEmbedding
from memline.service.indexing.statements import SavedStatements
from memline.service.queries.search import CURRENT
from memline.service.queries.view import LOADED_AT_ONCE, SpaceView
from memline.service.storage.keys import Prefix, sortable
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import chunks
from memline.wire.recall import Fact, Profile

_LISTING = "profile"
_SCANNED_AT_ONCE = 1000


class Mention(NamedTuple):
    """A statement in one memory. These sort by time."""

    time: int
    arrival: int
    ref: str
    span: CharacterSpan
    tag: bytes
    subject: int | None

    @property
    def position(self) -> str:
        return f"{sortable(self.time)}{sortable(self.arrival)}:{self.ref}:{self.span[0]:06d}"


class Repeated(NamedTuple):
    """What one author said, once or more."""

    latest: Mention
    memories: list[Memory]
    """Newest first."""

    def as_fact(self) -> Fact:
        (start, end), memory = self.latest.span, self.memories[0]
        sources = list(dict.fromkeys(id for said in self.memories for id in said.sources or [said.id]))
        occurred_at = from_micros(self.latest.time)
        return Fact(content=memory.content[start:end], sources=sources, occurred_at=occurred_at, author=memory.author)


class ProfileReader:
    """Reads the store alone, so it works while the index is down."""

    def __init__(self, ports: Ports, space: Space) -> None:
        self._ports, self._space, self._now = ports, space, ports.clock.now()
        self._inline = InlineEmbedding(ports.embedder)
        self._view = SpaceView(ports, space, self._inline, self._now, needs_statements=True)

    @property
    def degraded(self) -> list[str]:
        gaps = set(self._view.gaps)
        if self._inline.outage:
            gaps.add("embedder")
        if lacks_statements(self._ports.store):
            gaps.add("rebuild")
        if self._space.awaits_vectors_of(self._ports.embedder.name):
            gaps.add("reembedding")
        return sorted(gaps)

    def newest_first(self, filter: Filter, before: str | None = None) -> Iterator[Repeated]:
        groups = [found for found in self._repeats() if before is None or found[-1].position < before]
        waiting: list[Repeated] = []
        for batch in chunks(groups, LOADED_AT_ONCE):
            waiting += self._verified(batch, filter)
            # Where the latest mention has gone, an older one stands in, and must wait for its turn.
            waiting.sort(key=lambda found: found.latest)
            while waiting and (batch[-1] is groups[-1] or waiting[-1].latest >= batch[-1][0]):
                found = waiting.pop()
                if before is None or found.latest.position < before:
                    yield found

    def every_subject_first(self, filter: Filter) -> Iterator[Repeated]:
        """Yield the newest on each subject, then the second newest, and so on; last, those with no clear subject."""
        seen: Counter[int | None] = Counter()

        def turn(mentions: list[Mention]) -> float:
            seen[mentions[0].subject] += 1
            return math.inf if mentions[0].subject is None else seen[mentions[0].subject]

        for batch in chunks(sorted(self._repeats(), key=turn), LOADED_AT_ONCE):
            yield from self._verified(batch, filter)

    def _repeats(self) -> list[list[Mention]]:
        """Return the mentions of each text, newest first, and the texts in the order of their latest."""
        by_text: dict[int, list[Mention]] = defaultdict(list)
        saved, width = list(self._saved()), self._space.width
        rows = unpack_statements(b"".join(own.rows for _, own in saved), width)
        sources = [(ref, own) for ref, own in saved for _ in range(len(own.rows) // rows.itemsize)]
        fields = rows[["start", "asserted", "confidence", "fingerprint"]].tolist()
        for (ref, own), found, subject in zip(sources, fields, clear_subjects(rows, self._space.embedder), strict=True):
            start, length, confidence, fingerprint = found
            if confidence >= CERTAIN:
                by_text[fingerprint].append(
                    Mention(own.time, own.arrival, ref, (start, start + length), own.tag, subject)
                )
        return sorted((sorted(mentions, reverse=True) for mentions in by_text.values()), reverse=True)

    def _saved(self) -> Iterator[tuple[str, SavedStatements]]:
        recent = self._view.recent_writes()
        for item in self._ports.store.scan(self._space.scope.partition(Prefix.STATEMENTS), page=_SCANNED_AT_ONCE):
            if item.key.sort not in recent:
                yield item.key.sort, SavedStatements.unpack(item.body).in_epoch_of(self._space)
        for ref, entry in recent.items():
            if entry and entry.statements:
                yield ref, SavedStatements.of(self._view.records[ref], entry.statements)

    def _verified(self, repeats: Sequence[list[Mention]], filter: Filter) -> Iterator[Repeated]:
        """Yield what the store bears out of each text, once for each author, unless a model's fact covers it."""
        refs = {mention.ref for mentions in repeats for mention in mentions}
        self._view.read(refs)
        facts = self._view.facts_of(refs, filter)
        for mentions in repeats:
            by_author: dict[str | None, Repeated] = {}
            for mention in mentions:
                record = self._view.records[mention.ref]
                memory = record.matching(filter, self._now)
                if memory is None or SavedStatements.of(record, b"").tag != mention.tag:
                    continue
                if not covering_facts(memory, mention.span, facts.get(mention.ref, {})):
                    by_author.setdefault(memory.author, Repeated(mention, [])).memories.append(memory)
            yield from by_author.values()


def read_profile(ports: Ports, space: Space, limit: int, cursor: str | None) -> Profile:
    before = from_cursor(_LISTING, cursor)
    if not space.width:
        return Profile(facts=[], next=None, degraded=[])
    reader = ProfileReader(ports, space)
    found = islice(reader.newest_first(CURRENT, before), limit + 1)
    page, following = take_page(_LISTING, ((r.latest.position, r.as_fact()) for r in found), limit, lambda f: f[0])
    return Profile(facts=[fact for _, fact in page], next=following, degraded=reader.degraded)
