"""The format of a segment: little-endian arrays behind a versioned header, which are used where they lie."""

import hashlib
import struct
from bisect import bisect_left
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memline.domain.errors import newer_format
from memline.domain.ranking.index_entry import FEATURES, IndexEntry
from memline.domain.statements.finding import row_type

FORMAT = 1

_HEADER = struct.Struct("<II")
"""The format and the width of the vectors."""
_ARRAY = struct.Struct("<II")
"""Comes before each array: the bytes of one element, and the number of elements."""
_ALIGNMENT = 8

_HEAD = np.dtype(
    [
        ("hash", "<u8", (2,)),
        ("ref_start", ">u8"),  # The ref's first eight bytes, as a number that sorts as they do.
        ("sequence_number", "<i8"),
        ("commit", "<i8"),
        ("length", "<u4"),
        ("state", "<u4"),
    ]
)
_REF, _TERMS, _PASSAGES, _STATEMENTS, _WORDS = range(5)
"""The parts of a row that vary in length, which are the columns of `Segment._starts`."""

_LAST_TERM = np.array([2**64 - 1], np.uint64)
"""Ends every dictionary, so that a search for any term finds a place inside it."""
_SMALL = 1024
"""A segment of up to this many rows keeps the entries that it has made, as most of them will be wanted again."""
_BYTES_PER_ENTRY = 1500


class State(IntEnum):
    CURRENT = 0
    SUPERSEDED = 1
    REMOVED = 2


class Row(NamedTuple):
    """One write of one memory. Of a ref's rows, the highest sequence number counts, and then the latest commit."""

    entry: IndexEntry
    state: State
    commit: int = 0
    """The manifest's `last_commit` when the row was first written. A merge keeps it."""

    @classmethod
    def removal(cls, ref: str, sequence_number: int, width: int) -> "Row":
        """Return a row that holds nothing of the memory."""
        terms, vectors = np.empty(0, np.uint64), np.empty((0, width), np.float32)
        return cls(IndexEntry(ref, sequence_number, terms, vectors, bytes(FEATURES.itemsize)), State.REMOVED)

    @property
    def size(self) -> int:
        """About how many bytes it adds to a segment."""
        entry = self.entry
        terms = entry.terms.nbytes + entry.variants.nbytes
        return 150 + terms + entry.vectors.nbytes + len(entry.statements) + len(entry.word_vectors)


def pack_segment(rows: Sequence[Row], width: int) -> bytes:
    """Return the body of a segment. There must be at least one row."""
    entries = [row.entry for row in rows]
    refs = [entry.ref.encode() for entry in entries]
    heads = np.zeros(len(rows), _HEAD)
    hashes = b"".join(hashlib.blake2b(ref, digest_size=16).digest() for ref in refs)
    heads["hash"] = np.frombuffer(hashes, "<u8").reshape(-1, 2)
    heads["ref_start"] = np.array(refs, "S8").view(">u8")
    heads["sequence_number"] = [entry.sequence_number for entry in entries]
    heads["length"] = [len(entry.terms) for entry in entries]
    heads["commit"], heads["state"] = [row.commit for row in rows], [row.state for row in rows]
    sizes = [
        (len(ref), len(e.terms) + len(e.variants), len(e.vectors), len(e.statements), len(e.word_vectors))
        for ref, e in zip(refs, entries, strict=True)
    ]
    starts = np.cumsum([(0,) * 5, *sizes], axis=0)
    terms = np.concatenate([*(part for entry in entries for part in (entry.terms, entry.variants)), _LAST_TERM])
    dictionary, codes = np.unique(terms, return_inverse=True)
    arrays = (
        heads,
        np.frombuffer(b"".join(entry.packed_features for entry in entries), FEATURES),
        starts.astype("<u4"),
        np.frombuffer(b"".join(refs), np.uint8),
        dictionary.astype("<u8"),
        _narrowed(codes[:-1]),
        *_postings(codes[:-1], np.diff(starts[:, _TERMS]), len(dictionary)),
        np.concatenate([entry.vectors for entry in entries]).astype("<f4", copy=False),
        np.frombuffer(b"".join(entry.statements for entry in entries), np.uint8),
        np.frombuffer(b"".join(entry.word_vectors for entry in entries), np.uint8),
    )
    parts = [_HEADER.pack(FORMAT, width)]
    for array in arrays:
        parts += [_ARRAY.pack(array.itemsize, array.size), array.tobytes(), bytes(-array.nbytes % _ALIGNMENT)]
    return b"".join(parts)


def _postings(codes: NDArray[np.intp], terms_per_row: NDArray[Any], terms: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return where each term's postings start, and the postings: a row, and how often the term occurs in it."""
    rows = len(terms_per_row)
    pairs, counts = np.unique(codes * rows + np.arange(rows).repeat(terms_per_row), return_counts=True)
    starts = (pairs // rows).searchsorted(np.arange(terms + 1))
    return _narrowed(starts), _narrowed(np.column_stack((pairs % rows, counts)))


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)).newbyteorder("<"))


class Segment:
    """A segment, read with no work for each row. Its arrays and its entries are views of `body`."""

    def __init__(self, body: NDArray[np.uint8]) -> None:
        version, width = _HEADER.unpack_from(body.data)
        if version > FORMAT:
            raise newer_format("a segment of the index", version, FORMAT)
        offset = _HEADER.size

        def array(kind: np.dtype[Any] | str | None = None) -> NDArray[Any]:
            nonlocal offset
            itemsize, count = _ARRAY.unpack_from(body.data, offset)
            start, size = offset + _ARRAY.size, itemsize * count
            offset = start + size + -size % _ALIGNMENT
            return body[start : start + size].view(kind or f"<u{itemsize}")

        self.heads, self.features, self._starts = array(_HEAD), array(FEATURES), array().reshape(-1, 5)
        self._refs, self._dictionary, self._codes = array().data, array(), array()
        self._posting_starts, self._postings = array(), array().reshape(-1, 2)
        self.vectors, statements, self._words = array("<f4").reshape(-1, width), array(), array().data
        self.statements, self._packed_statements = statements.view(row_type(width)), statements.data
        self.statement_vectors = self.statements["vector"]
        self._packed_features = self.features.view(np.uint8).data
        self._entries: dict[int, IndexEntry] | None = {} if len(self) <= _SMALL else None
        self.size = body.nbytes + _BYTES_PER_ENTRY * (1 + (len(self) if self._entries is not None else 0))
        """The bytes of memory that it may come to take."""

    def __len__(self) -> int:
        return len(self.heads)

    def passages_per_row(self) -> NDArray[Any]:
        return np.diff(self._starts[:, _PASSAGES])

    def statements_per_row(self) -> NDArray[Any]:
        return np.diff(self._starts[:, _STATEMENTS]) // self.statements.itemsize

    def postings(self, terms: Sequence[int]) -> list[tuple[int, NDArray[Any]]]:
        """Return the place among `terms` of each that it has, with pairs of a row and how often the term is in it."""
        found, dictionary, starts = [], self._dictionary.data, self._posting_starts.data
        for column, term in enumerate(terms):
            if dictionary[place := bisect_left(dictionary, term)] == term:
                found.append((column, self._postings[starts[place] : starts[place + 1]]))
        return found

    def ref(self, row: int) -> str:
        return str(self._refs[self._starts.item(row, _REF) : self._starts.item(row + 1, _REF)], "utf-8")

    def entries(self, rows: Sequence[int]) -> list[IndexEntry]:
        known = {} if self._entries is None else self._entries
        if missing := [row for row in rows if row not in known]:
            known.update(zip(missing, self._make_entries(missing), strict=True))
        return [known[row] for row in rows]

    def rows(self, wanted: Sequence[int]) -> list[Row]:
        commits, states = (self.heads[name][wanted].tolist() for name in ("commit", "state"))
        return list(map(Row, self._make_entries(wanted), map(State, states), commits))

    def _make_entries(self, rows: Sequence[int]) -> list[IndexEntry]:
        at, entries = np.array(rows, np.intp), []
        numbers, lengths = self.heads["sequence_number"][at].tolist(), self.heads["length"][at].tolist()
        starts, ends = self._starts[at].tolist(), self._starts[at + 1].tolist()
        for row, number, length, start, end in zip(rows, numbers, lengths, starts, ends, strict=True):
            terms = self._dictionary.take(self._codes[start[_TERMS] : end[_TERMS]])
            entries.append(
                IndexEntry(
                    str(self._refs[start[_REF] : end[_REF]], "utf-8"),
                    number,
                    terms[:length],
                    self.vectors[start[_PASSAGES] : end[_PASSAGES]],
                    self._packed_features[row * FEATURES.itemsize : (row + 1) * FEATURES.itemsize].tobytes(),
                    self._packed_statements[start[_STATEMENTS] : end[_STATEMENTS]].tobytes(),
                    terms[length:],
                    self._words[start[_WORDS] : end[_WORDS]].tobytes(),
                )
            )
        return entries


def latest_rows(heads: Sequence[NDArray[Any]]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Take the heads of several segments. Return which rows count for their ref, and which are its only one."""
    first_half = joined([own["hash"][:, 0] for own in heads])
    in_order = np.sort(first_half)
    only = ~np.isin(first_half, in_order[1:][in_order[1:] == in_order[:-1]])
    latest = only.copy()
    if len(rows := np.flatnonzero(~only)):
        hashes, numbers, commits = (
            joined([own[name] for own in heads])[rows] for name in ("hash", "sequence_number", "commit")
        )
        order = np.lexsort((commits, numbers, *hashes.T))
        is_last = np.append((hashes[order[1:]] != hashes[order[:-1]]).any(axis=1), True)
        latest[rows[order[is_last]]] = True
    return latest, only


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate the segments' arrays, of which there may be none."""
    return np.concatenate(arrays) if arrays else np.zeros(0, np.intp)
