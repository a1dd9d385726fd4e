"""Finds the periods that a query names. What is impossible or ambiguous names none."""

from datetime import UTC, date, datetime, time
from typing import NamedTuple

from memline.domain.text.date_grammar import named_days
from memline.domain.text.date_notation import notations
from memline.domain.time import DAY, to_micros

MOST_PERIODS = 4
_TOLD_WITHIN = 3 * DAY
_YEAR_DAYS = 365


class Period(NamedTuple):
    start: int
    end: int
    """The first instant after it."""

    @property
    def told_by(self) -> int:
        """The end of the period plus a few days, because people tell of a thing a little after it happened."""
        return self.end + _TOLD_WITHIN


def named_periods(text: str, as_of: datetime) -> list[Period]:
    """Return the periods. Relative ones count from `as_of`, and every day starts at midnight in its time zone."""

    def midnight(day: date) -> int:
        return to_micros(datetime.combine(day, time(), as_of.tzinfo or UTC))

    found = dict.fromkeys(days for notation in notations(text) for days in named_days(notation, as_of.date()))
    # A whole year would only blur a date within it.
    telling = [
        days
        for days in found
        if (days.end - days.first).days < _YEAR_DAYS
        or not any(other != days and days.first <= other.first and other.end <= days.end for other in found)
    ]
    return [Period(*map(midnight, days)) for days in telling[:MOST_PERIODS]]
