"""Puts the facts that a chat model has written in the place of the statements that they cover."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from memline.domain.facts.coverage import covering_facts
from memline.domain.filters.conditions import Filter
from memline.domain.memory import Memory
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.recall.selection import Choice
from memline.domain.recall.standing import Statement, Statements
from memline.service.queries.search import SpaceSearch


class FactPreference:
    """`entries` are those that the search has found. A statement whose fact is not among them keeps its place."""

    def __init__(
        self, search: SpaceSearch, entries: Mapping[str, IndexEntry], statements: Statements, filter: Filter
    ) -> None:
        self._search, self._entries, self._statements, self._filter = search, entries, statements, filter
        self._facts: dict[str, dict[str, Memory]] = {}

    def applied_to(self, choices: list[Choice]) -> list[Choice]:
        self._facts = self._search.facts_of([entry for choice in choices for entry in choice.entries()], self._filter)
        if not self._facts:
            return choices
        return [preferred for choice in choices for preferred in self._instead_of(choice)]

    def _instead_of(self, choice: Choice) -> Iterator[Choice]:
        later = self._preferring_facts(choice.later)
        if choice.why == "match" and not choice.in_passing:  # A turn that says more than its facts stays whole.
            stated = self._standing_in(choice.entry, (0, len(self._search.memory(choice.entry).content)))
        else:
            stated = self._preferring_facts(choice.statements)
        if not stated:
            yield replace(choice, later=later)
        for ref in dict.fromkeys(statement.entry.ref for statement in stated):
            own = [statement for statement in stated if statement.entry.ref == ref]
            others = [statement for statement in later if statement.entry.ref != ref]
            yield replace(choice, entry=own[0].entry, statements=own, later=others)

    def _preferring_facts(self, statements: Sequence[Statement]) -> list[Statement]:
        preferred: dict[int, Statement] = {}
        for statement in statements:
            facts = self._standing_in(statement.entry, statement.span)
            preferred |= {found.row: found for found in facts or [statement]}
        return list(preferred.values())

    def _standing_in(self, turn: IndexEntry, span: tuple[int, int]) -> list[Statement]:
        """Return the current facts that cover a span, if they can all be shown.

        A superseded fact hides nothing. A model that pairs the wrong facts must not take an allergy out of the block.
        """
        current = {ref: fact for ref, fact in self._facts.get(turn.ref, {}).items() if fact.superseded_at is None}
        covering = covering_facts(self._search.memory(turn), span, current)
        found = [self._entries[ref] for ref in covering if ref in self._entries]
        if len(found) < len(covering) or self._search.gone(found, self._filter):
            return []
        stated = [self._statements.of(entry) for entry in found]
        return [statement for own in stated for statement in own] if all(stated) else []
