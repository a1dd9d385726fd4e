"""What an exact index must answer, worked out one entry at a time from a history of changes."""

import numpy as np

from memline.domain.filters.conditions import matches
from memline.domain.ranking.index_entry import Flag
from memline.domain.ranking.keywords import Statistics
from memline.domain.ranking.turns import NOTES_APART
from memline.domain.statements.finding import searched_vectors
from memline.ports.index import BY_DATE, BY_STATEMENT
from tests.support.entries import WIDTH


class PlainScan:
    def __init__(self):
        self._latest = {}

    def apply(self, changes):
        for change in changes:
            if change.sequence_number >= self._latest.get(change.ref, change).sequence_number:
                self._latest[change.ref] = change

    def entries(self, filter=None):
        live = [change for change in self._latest.values() if change.entry]
        return [change.entry for change in live if filter is None or matches(filter, change.fields)]

    def statistics(self, query):
        return Statistics.of(self.entries(), query.terms)

    def search(self, query, filter, limit):
        """Return the candidates, and those found by their statements."""
        eligible, statistics = self.entries(filter), self.statistics(query)
        worth, firsts = statistics.worth(query.keywords)

        def by_keyword(entry):
            counts = np.array([entry.searched_terms.count(term) for term in query.terms.tolist()], np.float64)
            weights = worth * statistics.saturation(counts, np.float64(len(entry.terms)))
            return sum(max(group) for group in np.split(weights, firsts[1:]) if len(group)) or None

        def by_vector(entry):
            return max((np.vecdot(row, query.vector) for row in entry.vectors), default=None)

        def by_statement(entry):
            rows = searched_vectors(entry.statements, WIDTH)
            return max((np.vecdot(row, query.statement_vector).round(5) for row in rows), default=None)

        def is_in_period(entry):
            is_dated, time = entry.features.flags & Flag.DATED and len(entry.vectors), entry.features.time
            return is_dated and any(period.start <= time < period.told_by for period in query.periods)

        dated = [entry for entry in eligible if is_in_period(entry)]
        found = best(eligible, by_keyword, limit) + best(eligible, by_vector, limit)
        found += best(dated, by_keyword, BY_DATE) + best(dated, by_vector, BY_DATE)
        return found, best(eligible, by_statement, BY_STATEMENT)

    def around(self, anchor, reach, filter):
        thread, *place = anchor.features[:3]
        others = sorted(self.entries(filter), key=lambda entry: (entry.features[:3], entry.ref))
        if thread:
            others = [entry for entry in others if entry.features.thread == thread]
        else:
            others = [e for e in others if e.is_dated_note and abs(e.features.time - place[0]) <= NOTES_APART]
        before = [entry for entry in others if list(entry.features[1:3]) < place]
        return before[-reach:] + [entry for entry in others if list(entry.features[1:3]) > place][:reach]


def best(entries, score, limit):
    scored = [(-found, entry.ref, entry) for entry in entries if (found := score(entry)) is not None]
    return [entry for _, _, entry in sorted(scored, key=lambda row: row[:2])[:limit]]
