"""Finds the periods that a query names, in ISO form or in English. What is impossible or ambiguous names none."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from memline.domain.time import DAY, to_micros

MOST_PERIODS = 4
_TOLD_WITHIN = 3 * DAY


class Period(NamedTuple):
    start: int
    end: int
    """The first instant after it."""

    @property
    def told_by(self) -> int:
        """The end of the period plus a few days, because people tell of a thing a little after it happened."""
        return self.end + _TOLD_WITHIN


_Days = tuple[date, date]

MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

_MONTH = "(?P<month>" + "|".join([*MONTHS, "sept", *(month[:3] for month in MONTHS)]) + r")\b\.?"
_DAY = r"(?P<day>\d{1,2})(?!\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_UNIT = "(?P<unit>day|week|month|year)"
_LEAD = "(?:in|during|of|since|from|by|until|before|after|around|early|mid|late)[ -]"


def _day(day: date) -> _Days:
    return day, day + timedelta(days=1)


def _containing(unit: str, today: date, shift: int) -> _Days:
    """Return the calendar unit that lies `shift` of them after today's."""
    if unit == "day":
        return _day(today + timedelta(days=shift))
    if unit == "week":
        monday = today + timedelta(days=7 * shift - today.weekday())
        return monday, monday + timedelta(days=7)
    if unit == "year":
        return date(today.year + shift, 1, 1), date(today.year + shift + 1, 1, 1)
    year, month = divmod(today.year * 12 + today.month - 1 + shift, 12)
    first = date(year, month + 1, 1)
    return first, first + timedelta(days=calendar.monthrange(first.year, first.month)[1])


def _calendar_date(found: dict[str, str], today: date) -> _Days:
    """Return the day or month that a date names. With no year, it is the latest such one that has begun."""
    name = found["month"]
    month = int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1
    day = int(found.get("day") or 1)
    has_begun = (month, day) <= (today.month, today.day)
    year = int(found.get("year") or (today.year if has_begun else today.year - 1))
    return _containing("day" if found.get("day") else "month", date(year, month, day), 0)


def _numeric_date(found: dict[str, str], _: date) -> _Days:
    first, second = int(found["first"]), int(found["second"])
    if first != second and max(first, second) <= 12:
        raise ValueError("03/04 is a day in March to some, and in April to others")
    return _day(date(int(found["year"]), min(first, second), max(first, second)))


def _count(word: str) -> int:
    return int(word) if word.isdigit() else max(_COUNTS.index(word), 1)


def _ago(found: dict[str, str], today: date) -> _Days:
    return _containing(found["unit"], today, -_count(found["count"]))


def _recent(found: dict[str, str], today: date) -> _Days:
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[found["unit"]] * _count(found.get("count") or "a")
    return today - timedelta(days=days), today + timedelta(days=1)


def _weekday(found: dict[str, str], today: date) -> _Days:
    weekend = found["weekday"] == "weekend"
    back = (today.weekday() - (6 if weekend else WEEKDAYS.index(found["weekday"])) - 1) % 7 + 1
    return today - timedelta(days=back + 1 if weekend else back), today - timedelta(days=back - 1)


_COUNT = r"(?P<count>\d{1,4}|" + "|".join(_COUNTS) + ")"
# The most specific first: each takes its words out of the text, even where they turn out to name nothing.
_RULES: list[tuple[str, Callable[[dict[str, str], date], _Days]]] = [
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)", _calendar_date),
    (rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}", _numeric_date),
    (rf"{_YEAR}-(?P<month>\d\d)(?!\d)", _calendar_date),
    (rf"{_DAY} ?(?:of )?{_MONTH},? ?{_YEAR}", _calendar_date),
    (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar_date),
    (rf"{_DAY} (?:of )?{_MONTH}", _calendar_date),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar_date),
    (rf"(?:{_LEAD}|last ){_MONTH}", _calendar_date),
    (rf"{_LEAD}{_YEAR}", lambda found, _: _containing("year", date(int(found["year"]), 1, 1), 0)),
    (rf"{_COUNT} {_UNIT}s? ago\b", _ago),
    (rf"(?:the last|the past|last|past) {_COUNT} {_UNIT}s?\b", _recent),
    (rf"past {_UNIT}\b", _recent),
    # "The last week of May" is not last week.
    (
        rf"(?<!the )(?P<which>last|this) {_UNIT}\b",
        lambda found, today: _containing(found["unit"], today, -1 if found["which"] == "last" else 0),
    ),
    (rf"(?<!the )(?:last|on) (?P<weekday>{'|'.join(WEEKDAYS)}|(?<=last )weekend)\b", _weekday),
    (r"day before yesterday\b", lambda _, today: _containing("day", today, -2)),
    (r"(?:yesterday|last night)\b", lambda _, today: _containing("day", today, -1)),
    (r"(?:today|tonight|this (?:morning|afternoon|evening))\b", lambda _, today: _day(today)),
]
_COMPILED = [(re.compile(rf"\b{pattern}", re.ASCII), read) for pattern, read in _RULES]
_ANY_RULE = re.compile(
    r"\d|\b(?:" + "|".join([*(m[:3] for m in MONTHS), "ago|last|past|this|to[dn]|yest"]) + r")|day\b"
)


def named_periods(text: str, as_of: datetime) -> list[Period]:
    """Return the periods, in UTC. Relative ones count from `as_of`."""
    periods = [Period(*map(_midnight, days)) for days in _named_days(" ".join(text.lower().split()), as_of.date())]
    return list(dict.fromkeys(periods))[:MOST_PERIODS]


def _named_days(text: str, today: date) -> Iterator[_Days]:
    if not _ANY_RULE.search(text):
        return
    for pattern, read in _COMPILED:
        for found in pattern.finditer(text):
            with suppress(ValueError, OverflowError):
                yield read(found.groupdict(), today)
        text = pattern.sub("|", text)


def _midnight(day: date) -> int:
    return to_micros(datetime(day.year, day.month, day.day, tzinfo=UTC))
