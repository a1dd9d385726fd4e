"""Chooses among statements: those that bear on a request, and those that came later on the same subject."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from memline.domain.ranking.candidates import Mask
from memline.domain.ranking.index_entry import FEATURES, IndexEntry
from memline.domain.recall.request import ParsedRequest
from memline.domain.statements.classifiers import classifiers
from memline.domain.statements.finding import CERTAIN, statement_vectors, unpack_statements
from memline.domain.statements.sentences import CharacterSpan
from memline.domain.vectors import Vectors

_DOUBT_WEIGHT = 0.25

_MOST_STANDING = 14
_MOST_DOUBTFUL = 2
_SUBJECT_WEIGHT = 0.7
_LEAST_BEARING = 0.1
_ENOUGH_FOR_ADVICE = 0.2
_BEHIND_THE_BEST = 0.35

_MOST_LATER = 3
_SAME_SUBJECT_WEIGHT = 0.6
_CHANGE_WEIGHT = 0.16
_DOUBT_OF_A_CHANGE = 0.4
_REQUEST_WEIGHT = 0.4
_LEAST_LINK = 0.28
_BEHIND_THE_BEST_LINK = 0.45
_LIKELY_LINK = 0.5
_CLEAR_LINK = 0.7

_CONTACT = "contact"
_LIKELY_CONTACT = 0.3
_MAY_NEED_CONTACT = 0.02
"""A request that is less likely than this to be about contact details gets none, unless it is close to one."""
_CLOSE_TO_CONTACT = 0.3


class Statement(NamedTuple):
    entry: IndexEntry
    span: CharacterSpan
    similarity: float
    bearing: float
    """How much it bears on the request: its cosine, plus a part for its subject, less a part for doubt."""
    row: int
    likely_sequel: bool = False
    """Whether it probably follows up the earlier statement that it was found for, and is not merely the best guess."""


class Statements:
    """The statements of some memories, measured against a request. Of an author's repeats only the latest counts."""

    def __init__(self, entries: Iterable[IndexEntry], asked: ParsedRequest) -> None:
        self._asked, vector = asked, asked.query.vector
        if vector is None:
            entries, vector = (), np.zeros(1, np.float32)
        unordered = [entry for entry in entries if entry.statements]
        features = np.frombuffer(b"".join([entry.packed_features for entry in unordered]), FEATURES)
        order = np.lexsort((features["arrival"], features["time"]))
        self._entries = [unordered[place] for place in order.tolist()]
        self._rows = unpack_statements(b"".join([entry.statements for entry in self._entries]), len(vector))
        self._vectors, self._doubt = statement_vectors(self._rows), _DOUBT_WEIGHT * (1 - self._rows["confidence"])
        self._note_sources(features["author_terms"][order].tolist())

        self.similarity: Vectors = np.vecdot(self._vectors, vector)
        self.bearing: Vectors = asked.above_baseline(self.similarity) - self._doubt
        self._subjects = None
        self._unasked_contact: Mask = np.zeros(len(self._rows), np.bool_)
        if asked.intent.subjects is not None:
            self._subjects = classifiers().subject.chances((), self._vectors)
            # The root lets a request's lesser subjects count too: a hotel is about travel, and also about stairs.
            self.bearing += _SUBJECT_WEIGHT * np.vecdot(self._subjects, np.sqrt(asked.intent.subjects))
            contact = classifiers().subject.labels.index(_CONTACT)
            if asked.intent.subjects[contact] < _MAY_NEED_CONTACT:
                is_contact = self._subjects[:, contact] >= _LIKELY_CONTACT
                self._unasked_contact = is_contact & (self.similarity < _CLOSE_TO_CONTACT)

    def standing(self) -> list[Statement]:
        """Return those that bear on the request, best first. If it names authors, only theirs."""
        eligible = self._latest & self._named if self._named.any() else self._latest
        eligible = eligible & ~self._unasked_contact
        least = max(_LEAST_BEARING, self.bearing[eligible].max(initial=0) - _BEHIND_THE_BEST)
        if self._asked.intent.seeks_advice:  # That someone is going to Rome does not make their wheelchair matter less.
            least = min(least, _ENOUGH_FOR_ADVICE)
        eligible, certain = eligible & (self.bearing >= least), self._rows["confidence"] >= CERTAIN
        found = self._best(self.bearing, eligible & certain, _MOST_STANDING)
        found += self._best(self.bearing, eligible & ~certain, _MOST_DOUBTFUL)
        return sorted(found, key=lambda statement: -statement.bearing)

    def of(self, entry: IndexEntry) -> list[Statement]:
        return [self._statement(row) for row in self._rows_of.get(entry.ref, ())]

    def only_gives_contact(self, entry: IndexEntry) -> bool:
        """Whether all that it states is how to reach its author, which the request does not ask for."""
        rows = self._rows_of.get(entry.ref)
        return bool(rows and self._unasked_contact[rows].all())

    def later_than(self, statements: Sequence[Statement], least_bearing: float) -> list[list[Statement]]:
        """Return, for each, what its author said afterwards that is most likely to be on the same subject.

        One that bears on the request less than `least_bearing` gets only what plainly follows it up.
        """
        rows = [statement.row for statement in statements]
        links = self._asked.above_baseline(np.vecdot(self._vectors[rows, None], self._vectors))
        links += np.where(
            self._rows["tells_of_change"], _CHANGE_WEIGHT - _DOUBT_OF_A_CHANGE * self._doubt, -self._doubt
        )
        links += _REQUEST_WEIGHT * self._asked.above_baseline(self.similarity)
        if self._subjects is not None:
            links += _SAME_SUBJECT_WEIGHT * np.vecdot(self._subjects[rows, None], self._subjects)
        later = (self._owners > self._owners[rows, None]) & (self._authors == self._authors[rows, None])
        links[~(later & self._latest)] = -np.inf
        links[self._unasked_contact & (links < _CLEAR_LINK)] = -np.inf
        found = []
        for statement, own in zip(statements, links, strict=True):
            if statement.bearing >= least_bearing:
                least = max(own.max() - _BEHIND_THE_BEST_LINK, _LEAST_LINK)
                best = self._best(own, own >= least, _MOST_LATER)
            else:
                best = self._best(own, own >= _CLEAR_LINK, 1)
            found.append([one._replace(likely_sequel=own.item(one.row) >= _LIKELY_LINK) for one in best])
        return found

    def _note_sources(self, name_lengths: list[int]) -> None:
        """Note each row's memory and author, whether the request names that author, and which rows are not repeated."""
        counts = [len(entry.statements) // self._rows.itemsize for entry in self._entries]
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._rows_of: dict[str, list[int]] = defaultdict(list)
        for row, owner in enumerate(self._owners.tolist()):
            self._rows_of[self._entries[owner].ref].append(row)

        names: dict[tuple[int, ...], int] = {}
        signed = zip(self._entries, name_lengths, strict=True)
        authors = [names.setdefault(tuple(entry.terms[:length].tolist()), len(names)) for entry, length in signed]
        self._authors = np.array(authors, np.intp)[self._owners]
        terms = set(self._asked.query.terms.tolist())
        self._named: Mask = np.array([not terms.isdisjoint(name) for name in names], np.bool_)[self._authors]

        said = zip(self._authors.tolist(), self._rows["fingerprint"].tolist(), strict=True)
        self._latest: Mask = np.zeros(len(self._rows), np.bool_)
        self._latest[list({key: row for row, key in enumerate(said)}.values())] = True

    def _best(self, scores: Vectors, eligible: Mask, count: int) -> list[Statement]:
        (rows,) = eligible.nonzero()
        return [self._statement(row) for row in rows[(-scores[rows]).argsort(kind="stable")[:count]].tolist()]

    def _statement(self, row: int) -> Statement:
        entry, span = (
            self._entries[self._owners.item(row)],
            (self._rows["start"].item(row), self._rows["end"].item(row)),
        )
        return Statement(entry, span, self.similarity.item(row), self.bearing.item(row), row)
