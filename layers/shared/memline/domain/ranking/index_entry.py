"""What an index knows about a memory: enough to rank it, and none of its text."""

import struct
from dataclasses import dataclass, field
from enum import IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memline.domain.errors import newer_format
from memline.domain.vectors import Vectors

_FORMAT = 3
_SIZE = struct.Struct("<I")
_PARTS_BY_FORMAT = {1: 0, 2: 1, 3: 3}
"""How many of the statements, the variants and the word vectors follow the vectors, each after its size."""
_HEADER = struct.Struct("<IIIIq")
_FEATURES = struct.Struct("<QqqfHH")

Terms = NDArray[np.uint64]

_NO_TERMS = np.empty(0, np.uint64)


class Flag(IntFlag):
    """Yes-or-no features of a memory. `DATED` means that it has an `occurred_at`."""

    DATED = 1
    BY_MACHINE = 2
    ASKS = 4
    FIRST_PERSON = 8
    TELLS_TIME = 16


class Features(NamedTuple):
    """What ranking knows of a memory besides its terms and vectors. Those of one thread sort in its order."""

    thread: int
    """A hash, or 0 outside any thread."""
    time: int
    """When it occurred or, unless it is `DATED`, when it was created."""
    arrival: int
    importance: float
    author_terms: int
    """How many of the entry's first terms are its author's name."""
    flags: int


FEATURES = np.dtype(list(zip(Features._fields, ("<u8", "<i8", "<i8", "<f4", "<u2", "<u2"), strict=True)))


@dataclass(frozen=True, slots=True, eq=False)
class IndexEntry:
    """One memory as an index stores and returns it."""

    ref: str
    """The hash of the memory's id."""
    sequence_number: int
    """Which write of the memory this describes."""
    terms: Terms
    """Every term of the text, with its repeats."""
    vectors: Vectors
    """A unit vector for each passage; no rows while the memory is not embedded."""
    packed_features: bytes
    """The `Features` as bytes. Those of many entries, joined, form an array of `FEATURES`."""
    statements: bytes = b""
    """The packed rows of its statements."""
    variants: Terms = field(default_factory=lambda: _NO_TERMS)
    """Stems and identifiers by which it is found as well. They add nothing to its length."""
    word_vectors: bytes = b""
    """From `packed_words`. Only a model that runs in this process gives them."""

    @property
    def features(self) -> Features:
        return Features._make(_FEATURES.unpack(self.packed_features))

    @property
    def is_dated_note(self) -> bool:
        """Whether it has a date and no thread, so that its neighbours are those in time."""
        features = self.features
        return not features.thread and bool(features.flags & Flag.DATED.value)

    @property
    def searched_terms(self) -> list[int]:
        terms: list[int] = self.terms.tolist() + self.variants.tolist()
        return terms

    def pack(self) -> bytes:
        header = (
            _HEADER.pack(_FORMAT, len(self.terms), *self.vectors.shape, self.sequence_number) + self.packed_features
        )
        arrays = self.terms.astype("<u8").tobytes() + self.vectors.astype("<f4").tobytes()
        later = (self.statements, self.variants.astype("<u8").tobytes(), self.word_vectors)
        return header + arrays + b"".join(_SIZE.pack(len(part)) + part for part in later) + self.ref.encode()

    @classmethod
    def unpack(cls, data: bytes) -> "IndexEntry":
        version, length, passages, width, sequence_number = _HEADER.unpack_from(data)
        if version > _FORMAT:
            raise newer_format("an index entry", version, _FORMAT)
        start = _HEADER.size + _FEATURES.size
        terms = np.frombuffer(data, "<u8", length, start)
        vectors = np.ndarray((passages, width), np.float32, data, start + terms.nbytes)
        end, later = start + terms.nbytes + vectors.nbytes, [b"", b"", b""]
        for part in range(_PARTS_BY_FORMAT[version]):
            first = end + _SIZE.size
            end = first + _SIZE.unpack_from(data, end)[0]
            later[part] = data[first:end]
        variants = np.frombuffer(later[1], "<u8") if later[1] else _NO_TERMS
        features = data[_HEADER.size : start]
        return cls(data[end:].decode(), sequence_number, terms, vectors, features, later[0], variants, later[2])


def pack_features(features: Features) -> bytes:
    return _FEATURES.pack(*features)
