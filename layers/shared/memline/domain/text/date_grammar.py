"""Finds the days that a text names, once it is in the notation that `date_words` describes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from itertools import islice, pairwise

import regex

from memline.domain.text.calendar_days import Days, days_from, months_from, recent, shifted, third, week_of

_MOST_MENTIONS = 32
_FEW = 5
_BETWEEN_LEAP_YEARS = 8
_UNIT = "(?P<unit>day|week|month|quarter|year)"
_WHOLE_UNIT = "(?P<unit>weekend|week|month|quarter|year)"
_END = r"(?!\S)"

# Each relative phrase becomes one token: `month@-2` for two months ago, `month~2` for the past two months.
# A month with two parts, as in "the first and third weeks of June", is repeated for each.
_RELATIVE = [
    (re.compile(rf"(?<!\S){pattern}{_END}"), token)
    for pattern, token in (
        (r"(\d+)d(?= ago)(?<!M\d \dd)(?<!M\d\d \dd)(?<!M\d \d\dd)(?<!M\d\d \d\dd)", r"\1 day"),
        (r"(\dth) and (?:the )?(\dth week of (\S+))", r"\1 week of \3 and \2"),
        (r"(M\d+)( \+\w+(?: week)? (?:and|to)) (?=\+)(\S+)", r"\1\2 \1 \3"),
        (rf"few {_UNIT} ago", rf"\g<unit>~{_FEW}"),
        (rf"(?P<count>\d+) {_UNIT} ago", r"\g<unit>@-\g<count>"),
        (rf"back (?P<count>\d+) {_UNIT}", r"\g<unit>@-\g<count>"),
        (rf"(?:past|last|back) few {_UNIT}", rf"\g<unit>~{_FEW}"),
        (rf"(?:past|last) (?:of )?(?P<count>\d+) {_UNIT}(?! of [MNV_])", r"\g<unit>~\g<count>"),
        (rf"the (?P<count>\d+) past {_UNIT}", r"\g<unit>~\g<count>"),
        (r"(?:last|past) week(?= (?:of |in )?[MNV]\d)", "0th week"),
        (rf"(?:past|(?<=in the )last) {_UNIT}(?! of )", r"\g<unit>~1"),
        (rf"(?<!the )last {_WHOLE_UNIT}(?! of _)", r"\g<unit>@-1"),
        (rf"this {_WHOLE_UNIT}", r"\g<unit>@0"),
        (rf"(?<!the )next {_WHOLE_UNIT}", r"\g<unit>@1"),
        (rf"(?<!\d ){_WHOLE_UNIT} last(?! [MNVWS]\d)", r"\g<unit>@-1"),
        (rf"(?<!\d ){_WHOLE_UNIT} next(?! [MNVWS]\d)", r"\g<unit>@1"),
    )
]

_MAY_BE_RELATIVE = re.compile(r"ago|day|week|month|quarter|year|\+")

_SHIFTED_YEAR = r"year@(?P<years>-?\d+)"
_YEAR_BEFORE = (
    rf"(?:(?P<year>\d{{4}})y(?: of)?|(?P<year>(?:19|20)\d\d)(?! V)|{_SHIFTED_YEAR}(?: of|(?: ,)? (?:in|on))?) "
)
_YEAR_AFTER = rf"(?: ,)?(?: of|(?<!V\d) in)?(?: the| on)? (?:(?P<year>(?:19|20)\d\d)(?! things)|{_SHIFTED_YEAR})"
_MONTH = r"(?:(?P<kind>[MNVF])(?P<month>\d+)|month@(?P<months>-?\d+))"
_DAY = r"(?P<day>\d\d?)(?P<mark>th|d)?(?! (?:things|day|week|month|year|half|quarter)(?!\S))"
_THIRD = "(?P<third>early|mid|late)"
_WEEK = r"(?P<week>\d)th week"
_SHARE = r"(?P<number>\d)th (?P<share>half|quarter)"
_WHICH = "(?P<which>last|this|next)"
_WHICH_AFTER = r" (?P<which>last|next)(?! [MNVWS]\d)"
_OF = "(?: of| in)?(?: the| on)?"
_IN_A_YEAR = "|".join(
    (
        rf"(?P<day_first>(?P<day>\d\d?)(?P<mark>th)?)(?: of)? {_MONTH}(?! \d+d)",
        rf"(?:{_THIRD}|{_WEEK}){_OF} {_MONTH}",
        rf"{_MONTH}(?: of)? \+(?:{_THIRD}|{_WEEK}|(?P<number>\d)th (?P<share>half))",
        rf"{_MONTH}(?: the| of)? {_DAY}",
        rf"(?:(?<!the ){_WHICH} )?(?:{_MONTH}|S(?P<season>\d+))",
        rf"\+?{_SHARE}",
    )
)
_MENTIONS = (
    rf"(?:{_YEAR_BEFORE})?(?:{_IN_A_YEAR})(?:{_YEAR_AFTER}|{_WHICH_AFTER})?",
    rf"(?:{_THIRD}{_OF} )?(?:(?P<year>(?:19|20)\d\d)(?P<mark>y)?(?! things)|{_SHIFTED_YEAR})(?:(?: of)? \+{_THIRD})?",
    r"week@(?P<weeks>-?\d+)(?: of)?(?: on)? [Ww](?P<weekday>\d)",
    rf"[Ww](?P<weekday>\d){_OF} week@(?P<weeks>-?\d+)",
    rf"(?<!the ){_WHICH} [Ww](?P<weekday>\d)|[Ww](?P<weekday>\d){_WHICH_AFTER}|(?<=(?<!every )on )W(?P<weekday>\d)",
    rf"(?:{_THIRD}{_OF} (?=week@))?(?P<unit>[a-z]+)(?P<how>[@~])(?P<count>-?\d+)",
    _DAY,
)
_LEAD = re.compile(r"(?:^| )(in|on|since|until|between|from|of|to|the|back)(?: the| on)? $")
_PERSON = re.compile(r"person(?: \S+){0,3} (?:from|of|to) $|person $")
_LINK = re.compile(r" (?:(?P<range>to|until)|(?P<list>(?:, )?and|,))(?: the| on| in| of)? | ")


@dataclass
class _Mention:
    """A phrase that may name days, with the tokens before and after it."""

    parts: dict[str, str]
    before: str
    after: str
    gap: str
    """The tokens between the mention before and this one."""
    sure: bool = False
    ends_range: bool = False

    def has(self, *names: str) -> bool:
        return not self.parts.keys().isdisjoint(names)

    @property
    def lead(self) -> str | None:
        return found[1] if (found := _LEAD.search(self.before)) else None

    @property
    def is_bare_day(self) -> bool:
        return self.has("day") and not self.has("month", "months")

    @property
    def is_year(self) -> bool:
        return self.has("year", "years") and not self.has("month", "months", "season", "share", "day")

    @property
    def lacks_year(self) -> bool:
        return self.has("month", "season", "share") and not self.has("year", "years", "which")

    def take(self, other: "_Mention", *names: str) -> None:
        self.parts |= {name: other.parts[name] for name in names if name in other.parts}


def named_days(notation: str, today: date) -> list[Days]:
    """Return the runs of days, in the text's order. What is impossible or doubtful is left out."""
    mentions = list(islice(_mentions(notation), _MOST_MENTIONS))
    for earlier, later in pairwise(mentions):
        _link(earlier, later)
    for earlier, later in reversed(list(pairwise(mentions))):  # What the last of a list says holds for the first too.
        _link(earlier, later)
    found: list[Days] = []
    previous = None
    for mention in _without_asides([mention for mention in mentions if mention.sure]):
        start, previous = previous if mention.ends_range else None, None
        with suppress(ValueError, OverflowError):
            previous = _days(mention, today)
            if start:
                found[-1] = _range(start, mention, today)
            elif mention.lead == "since" or mention.after.startswith(" +since"):
                found.append(Days(previous.first, max(previous.end, today + timedelta(days=1))))
            else:
                found.append(previous)
    return found


@cache
def _mention_pattern() -> regex.Pattern[str]:
    return regex.compile(rf"(?<!\S)(?:{'|'.join(_MENTIONS)}){_END}")


def _mentions(notation: str) -> Iterator[_Mention]:
    for pattern, token in _RELATIVE if _MAY_BE_RELATIVE.search(notation) else ():
        notation = pattern.sub(token, notation)
    reached = 0
    for found in _mention_pattern().finditer(notation):
        start, end = found.span()
        parts = {name: value for name, value in found.groupdict().items() if value}
        mention = _Mention(
            parts, notation[max(start - 40, 0) : start], notation[end : end + 10], notation[reached:start]
        )
        mention.sure, reached = _stands_alone(mention), end
        yield mention


def _stands_alone(mention: _Mention) -> bool:
    """Whether it is a date even with no other date beside it."""
    kind, lead = mention.parts.get("kind"), mention.lead
    if mention.is_year:
        return mention.has("years", "mark", "third") or lead not in (None, "the", "on", "to")
    if mention.has("season", "share") and not kind:
        return not mention.lacks_year
    if kind in (None, "M"):
        return not mention.is_bare_day
    if kind == "F":
        return lead in ("on", "since", "until")
    if mention.has("year", "years", "which", "third", "week", "mark") or lead in ("in", "since", "until"):
        return True
    if _PERSON.search(mention.before) and not (mention.has("day") and lead):
        return False
    if mention.has("day"):  # Not "20 march in the parade".
        return bool(lead) or kind == "N" or not mention.has("day_first") or not mention.after.startswith((" _", " in"))
    return kind == "N" and lead in ("from", "of", "the", "back")


def _link(earlier: _Mention, later: _Mention) -> None:
    """Let the two ends of a range, or two dates of a list, complete and confirm each other."""
    if not (link := _LINK.fullmatch(later.gap)):
        return
    is_range = bool(link["range"]) or (bool(link["list"]) and earlier.lead == "between")
    if later.is_bare_day and earlier.has("day") and not earlier.is_bare_day and (is_range or later.has("mark")):
        later.take(earlier, "month", "months")
    elif earlier.is_bare_day and later.has("day_first") and (is_range or "and" in later.gap or earlier.has("mark")):
        earlier.take(later, "month", "months", "day_first")
    if earlier.is_bare_day or later.is_bare_day or earlier.is_year != later.is_year:
        return
    if earlier.has("month") and later.has("month"):
        is_range = is_range or later.gap == " "  # A hyphen between words is no token.
        _share_year(earlier, later, is_range)
    elif not is_range and not earlier.is_year:
        return
    if earlier.sure or later.sure or (is_range and earlier.lead in ("from", "of", "between")):
        # In "in March, April said", a comma is not enough.
        later.sure = (
            later.sure or later.gap != " , " or not later.after.startswith((" _", " person")) or later.has("day")
        )
        earlier.sure, later.ends_range = True, is_range


def _share_year(earlier: _Mention, later: _Mention, is_range: bool) -> None:
    crosses_new_year = is_range and int(earlier.parts["month"]) > int(later.parts["month"])
    for source, target, step in ((earlier, later, 1), (later, earlier, -1)):
        for name in ("year", "years"):
            if target.lacks_year and source.has(name):
                target.parts[name] = str(int(source.parts[name]) + (step if crosses_new_year else 0))


def _without_asides(mentions: list[_Mention]) -> list[_Mention]:
    """Give a year to the dates after it that have none, and drop a weekday that only describes another date."""
    kept: list[_Mention] = []
    year = None
    for mention in mentions:
        if mention.is_year:
            year = None if mention.ends_range else mention
        elif year and mention.lacks_year:
            mention.take(year, "year", "years")
            kept = [other for other in kept if other is not year]
        kept.append(mention)
    dates = [mention for mention in kept if mention.parts.keys() != {"weekday"}]
    return dates or kept


def _range(start: Days, last: _Mention, today: date) -> Days:
    end = _days(last, today)
    if last.lacks_year:  # The first such date from the start on, which may be yet to come.
        end = _in_year(last.parts, start.first.year)
        end = end if end.end > start.first else _in_year(last.parts, start.first.year + 1)
    return Days(min(start.first, end.first), max(start.end, end.end))


def _days(mention: _Mention, today: date) -> Days:
    parts = mention.parts
    if mention.has("weekday"):
        return _weekday(parts, today)
    if mention.has("unit"):
        return _relative(parts, today)
    if mention.has("months"):
        month = shifted("month", today, int(parts["months"])).first
        return _in_year(parts | {"month": str(month.month)}, month.year)
    if mention.has("year", "years"):
        return _in_year(parts, int(parts.get("year") or today.year + int(parts["years"])))
    return _nearest(parts, today)


def _nearest(parts: dict[str, str], today: date) -> Days:
    """Return the date that has no year: the latest that has begun, or with "last" the latest that is over."""
    which = parts.get("which")
    if which == "this" and "season" not in parts:
        return _in_year(parts, today.year)
    for years in range(_BETWEEN_LEAP_YEARS + 1):
        with suppress(ValueError):
            days = _in_year(parts, today.year + years if which == "next" else today.year - years)
            if days.first > today if which == "next" else (days.end if which == "last" else days.first) <= today:
                return days
    raise ValueError("no year has such a day")


def _in_year(parts: dict[str, str], year: int) -> Days:
    if "season" in parts:
        return months_from(year, int(parts["season"]), 3)
    first = date(year, int(parts.get("month", 1)), 1)
    days = months_from(year, first.month, 1 if "month" in parts else 12)
    if "day" in parts:
        return days_from(days.first.replace(day=int(parts["day"])))
    if "share" in parts and "month" in parts:
        middle = days.first.replace(day=16)
        return Days(days.first, middle) if parts["number"] == "1" else Days(middle, days.end)
    if "share" in parts:
        size = 6 if parts["share"] == "half" else 3
        return months_from(year, date(year, 1 + size * (int(parts["number"]) - 1), 1).month, size)
    if "week" in parts:
        return week_of(days, int(parts["week"]))
    return third(days, parts["third"]) if "third" in parts else days


def _relative(parts: dict[str, str], today: date) -> Days:
    unit, count = parts["unit"], int(parts["count"])
    days = recent(unit, today, count) if parts["how"] == "~" else shifted(unit, today, count)
    return third(days, parts["third"]) if "third" in parts else days


def _weekday(parts: dict[str, str], today: date) -> Days:
    weekday, which = int(parts["weekday"]), parts.get("which")
    if "weeks" in parts or which == "this":
        return days_from(shifted("week", today, int(parts.get("weeks", 0))).first + timedelta(days=weekday))
    if which == "next":
        return days_from(today + timedelta(days=(weekday - today.weekday() - 1) % 7 + 1))
    return days_from(today - timedelta(days=(today.weekday() - weekday - 1) % 7 + 1))
