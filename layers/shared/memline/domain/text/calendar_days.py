"""Runs of whole days on the calendar. A run that does not exist raises `ValueError` or `OverflowError`."""

from datetime import date, timedelta
from typing import NamedTuple

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_LONGEST = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}
_THIRDS_OF_A_MONTH = {"early": (0, 10), "mid": (10, 20), "late": (20, 31)}
_THIRDS_OF_A_WEEK = {"early": (0, 3), "mid": (1, 4), "late": (3, 7)}


class Days(NamedTuple):
    first: date
    end: date
    """The day after the last."""


def days_from(first: date, count: int = 1) -> Days:
    return Days(first, first + timedelta(days=count))


def months_from(year: int, month: int, count: int = 1) -> Days:
    """Return whole months. `month` may lie outside 1 to 12, and then counts on into other years."""
    first, end = (date(year + (number - 1) // 12, (number - 1) % 12 + 1, 1) for number in (month, month + count))
    return Days(first, end)


def shifted(unit: str, today: date, shift: int) -> Days:
    """Return the calendar unit that lies `shift` of them after today's. A week starts on Monday."""
    if unit == "day":
        return days_from(today + timedelta(days=shift))
    if unit in ("week", "weekend"):
        monday = today + timedelta(days=7 * shift - today.weekday())
        return days_from(monday, 7) if unit == "week" else days_from(monday + timedelta(days=5), 2)
    size = _MONTHS_IN[unit]
    return months_from(today.year, today.month - (today.month - 1) % size + shift * size, size)


def recent(unit: str, today: date, count: int) -> Days:
    """Return today and so many units before it."""
    return Days(today - timedelta(days=_LONGEST[unit] * count), today + timedelta(days=1))


def third(days: Days, which: str) -> Days:
    """Return the `early`, `mid` or `late` part of a week, a month or a year."""
    length = (days.end - days.first).days
    if length > _LONGEST["month"]:
        return months_from(days.first.year, 1 + 4 * list(_THIRDS_OF_A_MONTH).index(which), 4)
    start, end = (_THIRDS_OF_A_MONTH if length > 7 else _THIRDS_OF_A_WEEK)[which]
    return days_from(days.first + timedelta(days=start), min(end, length) - start)


def week_of(month: Days, number: int) -> Days:
    """Return a month's first seven days, its second seven and so on, or for 0 its last seven."""
    if not number:
        return days_from(month.end - timedelta(days=7), 7)
    week = days_from(month.first + timedelta(days=7 * (number - 1)), 7)
    if week.first >= month.end:
        raise ValueError("the month has no such week")
    return Days(week.first, min(week.end, month.end))
