from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memline.domain.text.dates import MOST_PERIODS, named_periods
from memline.domain.time import DAY, from_micros

WEDNESDAY = datetime(2025, 3, 12, 15, tzinfo=UTC)


def days(text):
    return [(f"{from_micros(p.start):%Y-%m-%d}", (p.end - p.start) // DAY) for p in named_periods(text, WEDNESDAY)]


@pytest.mark.parametrize(
    ("text", "start", "length"),
    [
        ("on 2024-02-29", "2024-02-29", 1),
        ("at 2024-02-29T10:00:00Z", "2024-02-29", 1),
        ("on 7th of May, 2023", "2023-05-07", 1),
        ("on MAY 7, 2023", "2023-05-07", 1),
        ("on Sept. 3", "2024-09-03", 1),
        ("on 25/12/2024", "2024-12-25", 1),
        ("on 12/25/2024", "2024-12-25", 1),
        ("on 04.04.2024", "2024-04-04", 1),
        ("in February 2024", "2024-02-01", 29),
        ("in March", "2025-03-01", 31),
        ("in April", "2024-04-01", 30),
        ("during 2023", "2023-01-01", 365),
        ("yesterday", "2025-03-11", 1),
        ("the day before yesterday", "2025-03-10", 1),
        ("this morning", "2025-03-12", 1),
        ("last Wednesday", "2025-03-05", 1),
        ("last weekend", "2025-03-08", 2),
        ("last week", "2025-03-03", 7),
        ("three months ago", "2024-12-01", 31),
        ("in the past 3 days", "2025-03-09", 4),
        ("the last week of May 2023", "2023-05-25", 7),
    ],
)
def test_a_period_is_read(text, start, length):
    assert days(f"What happened {text}?") == [(start, length)]


@pytest.mark.parametrize(
    "text", ["03/04/2025", "30 February 2025", "2025-13-01", "May I march on?", "room 2024", "version 1.2.3", ""]
)
def test_what_is_ambiguous_impossible_or_no_date_names_nothing(text):
    assert days(text) == []


WORDS = ["last", "in", "on", "May", "feb", "29", "0", "31st", "2024", "9999", "days", "years", "ago", "past", "-", "/"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3)), st.sampled_from(["", " "]), st.datetimes())
def test_no_text_is_an_error(words, gap, as_of):
    periods = named_periods(gap.join(words), as_of)

    assert len(periods) <= MOST_PERIODS
    assert all(period.start < period.end for period in periods)
