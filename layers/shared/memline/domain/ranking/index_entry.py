"""What an index knows about a memory: enough to rank it, and none of its text."""

import struct
from dataclasses import dataclass
from enum import IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memline.domain.errors import newer_format
from memline.domain.vectors import Vectors

_FORMAT = 1
_HEADER = struct.Struct("<IIIIq")
_TRAITS = struct.Struct("<QqqfHH")

Terms = NDArray[np.uint64]


class Flag(IntFlag):
    DATED = 1
    BY_MACHINE = 2
    ASKS = 4
    FIRST_PERSON = 8
    TELLS_TIME = 16


class Traits(NamedTuple):
    """Where a memory stands and what kind it is. Those of one thread sort in its order."""

    thread: int
    """A hash, or 0 outside any thread."""
    time: int
    """When it occurred or, unless it is `DATED`, when it was created."""
    arrival: int
    importance: float
    author_terms: int
    """How many of the entry's first terms are its author's name."""
    flags: int


TRAITS = np.dtype(list(zip(Traits._fields, ("<u8", "<i8", "<i8", "<f4", "<u2", "<u2"), strict=True)))


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    ref: str
    """The hash of the memory's id."""
    serial: int
    """Which write of the memory this describes."""
    terms: Terms
    """Every term of the text, with its repeats."""
    vectors: Vectors
    """A unit vector for each passage; no rows while the memory is not embedded."""
    packed_traits: bytes
    """Joined, those of many entries are an array of `TRAITS`."""

    @property
    def traits(self) -> Traits:
        return Traits._make(_TRAITS.unpack(self.packed_traits))

    def pack(self) -> bytes:
        header = _HEADER.pack(_FORMAT, len(self.terms), *self.vectors.shape, self.serial) + self.packed_traits
        return header + self.terms.astype("<u8").tobytes() + self.vectors.astype("<f4").tobytes() + self.ref.encode()

    @classmethod
    def unpack(cls, data: bytes) -> "Entry":
        version, length, passages, width, serial = _HEADER.unpack_from(data)
        if version > _FORMAT:
            raise newer_format("an index entry", version, _FORMAT)
        start = _HEADER.size + _TRAITS.size
        terms = np.frombuffer(data, "<u8", length, start)
        vectors = np.ndarray((passages, width), np.float32, data, start + terms.nbytes)
        ref = data[start + terms.nbytes + vectors.nbytes :].decode()
        return cls(ref, serial, terms, vectors, data[_HEADER.size : start])


def pack_traits(traits: Traits) -> bytes:
    return _TRAITS.pack(*traits)
