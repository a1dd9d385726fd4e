"""Instants, which the core keeps as microseconds since 1970."""

import re
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone

from memline.domain.errors import InvalidInputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def from_micros(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def parse_time(value: object) -> datetime:
    """Return an ISO 8601 text or a datetime in UTC. A time with no zone is taken as UTC."""
    return parse_local_time(value).astimezone(UTC)


def parse_local_time(value: object) -> datetime:
    """Return an ISO 8601 text or a datetime with its own offset from UTC, which is 0 if it has none."""
    try:
        if isinstance(value, str) and _ISO_DATE.match(value):
            value = datetime.fromisoformat(value.upper())
        if isinstance(value, datetime):
            local = value.replace(tzinfo=timezone(value.utcoffset() or timedelta()))
            local.astimezone(UTC)  # Refuses what lies outside the calendar.
            return local
    except (ValueError, OverflowError):
        pass
    raise InvalidInputError("must be an ISO 8601 time, such as 2026-03-14T09:30:00Z")


class Clock:
    """Tells the time of day, and gives out the stamps by which writes are ordered."""

    def __init__(self, source: Callable[[], int] = lambda: time.time_ns() // 1000) -> None:
        self._source = source
        self._latest_elsewhere: Callable[[], int] = lambda: 0
        self._lock = threading.Lock()
        self.last_stamp = 0

    def now(self) -> int:
        """Return the time of day, for expiry and schedules. It goes back when the system's clock does."""
        return self._source()

    def stamp(self) -> int:
        """Return the time of a write: the time of day, unless that is not later than every earlier stamp."""
        earliest = self._latest_elsewhere() + 1
        with self._lock:
            self.last_stamp = max(self._source(), earliest, self.last_stamp + 1)
            return self.last_stamp

    def stay_after(self, latest: Callable[[], int]) -> None:
        """Make every stamp also later than what the function returns, such as the last stamp of other processes."""
        self._latest_elsewhere = latest
