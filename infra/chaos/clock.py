"""The time of day that all processes of a run see, and that the run can set."""

import mmap
import struct
import time
from pathlib import Path

from memline.domain.time import SECOND, Clock

HOUR = 3600
SKEW_SECONDS = 1
"""The most by which the clocks of two functions may differ on AWS."""

_OFFSET = struct.Struct("q")
_true_nanoseconds = time.time_ns


class SharedClock:
    """The true time, plus a number of seconds in a file that every process has mapped."""

    def __init__(self, folder: Path) -> None:
        if not (path := folder / "clock").exists():
            path.write_bytes(bytes(_OFFSET.size))
        with path.open("r+b") as file:
            self._offset = mmap.mmap(file.fileno(), _OFFSET.size)

    def step(self, seconds: int) -> None:
        self._offset[:] = _OFFSET.pack(_OFFSET.unpack(self._offset)[0] + seconds)

    def nanoseconds(self) -> int:
        return _true_nanoseconds() + int(_OFFSET.unpack(self._offset)[0]) * 10**9

    def seconds(self) -> float:
        return self.nanoseconds() / 10**9

    def for_memline(self, skew_seconds: float = 0) -> Clock:
        return Clock(lambda: self.nanoseconds() // 1000 + int(skew_seconds * SECOND))

    def stand_in_for_the_system(self) -> None:
        """For a process that uses `memline.connect`, which takes no clock."""
        time.time_ns = self.nanoseconds
