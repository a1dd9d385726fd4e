"""What an index knows about a memory: enough to rank it, and none of its text."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memline.domain.errors import newer_format
from memline.domain.vectors import Vectors

_FORMAT = 1
_HEADER = struct.Struct("<IIIIq")

Terms = NDArray[np.uint64]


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

    def pack(self) -> bytes:
        header = _HEADER.pack(_FORMAT, len(self.terms), *self.vectors.shape, self.serial)
        return header + self.terms.astype("<u8").tobytes() + self.vectors.astype("<f4").tobytes() + self.ref.encode()

    @classmethod
    def unpack(cls, data: bytes) -> "Entry":
        version, length, passages, width, serial = _HEADER.unpack_from(data)
        if version > _FORMAT:
            raise newer_format("an index entry", version, _FORMAT)
        terms = np.frombuffer(data, "<u8", length, _HEADER.size)
        vectors = np.ndarray((passages, width), np.float32, data, _HEADER.size + terms.nbytes)
        return cls(data[_HEADER.size + terms.nbytes + vectors.nbytes :].decode(), serial, terms, vectors)
