from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.keywords import Statistics, occurrences
from memline.domain.ranking.parsed_query import MOST_TERMS, ParsedQuery
from memline.domain.text.identifiers import compounds, identifiers
from memline.domain.text.languages import function_words, languages_of
from memline.domain.text.variants import variants
from tests.support.entries import entry


def parsed(text):
    return ParsedQuery.by_text(text, None, datetime(2025, 3, 12, tzinfo=UTC))


@pytest.mark.parametrize(
    ("text", "languages"),
    [
        ("Where does my son live?", ("english",)),
        ("¿Dónde vive mi hermana?", ("spanish",)),
        ("Wo wohnt meine Schwester?", ("german",)),
        ("Où habite ma sœur ?", ("french",)),
        ("Onde mora a minha irmã?", ("portuguese",)),
        ("Где живёт моя сестра?", ("russian",)),
        ("red hat", ()),
        ("med school in LA", ()),
    ],
)
def test_a_language_is_told_by_its_function_words(text, languages):
    assert languages_of(text) == languages


def test_function_words_are_those_of_the_texts_language():
    assert {"die", "für", "fur", "的"} <= function_words("Wo ist die Katze?")
    assert {"die", "the"} & function_words("When did the cat die?") == {"the"}
    assert "the" not in function_words("Est-ce que je bois du thé ?")


@pytest.mark.parametrize(
    ("text", "wholes"),
    [
        ("Likes C++, C# and .NET.", ["c++", "c#", ".net"]),
        ("(see https://example.com/a_b?x=1)", ["https://example.com/a_b", "x=1"]),
        ("costs $1,000.50, or 20%", ["$1,000.50", "20%"]),
        ("Well... it's fine, really. Yes!", []),
        ("from -5 to v2.0", ["-5", "2.0"]),
        ("def __init__", ["__init__"]),
    ],
)
def test_an_identifier_ends_where_the_sentence_goes_on(text, wholes):
    assert [identifier.whole for identifier in identifiers(text)] == wholes


def test_capitals_and_a_number_divide_a_word_but_not_a_hash():
    assert dict(compounds("parseHTTPResponse userIDs XJ900 9f45d076100c3c75 Plain")) == {
        "parsehttpresponse": ["parse", "http", "response"],
        "userids": ["user", "ids"],
        "xj900": ["xj", "900"],
    }


def test_plain_english_has_no_further_terms():
    assert variants("She said that the boiler was repaired.") == []
    assert parsed("When was the boiler repaired?").keywords == ()


@pytest.mark.parametrize("unit", ["a.", "aB", "a1-", "C++", "$1 ", "die Katzen und ", "猫が"])
def test_terms_grow_no_faster_than_the_text_and_a_query_has_a_limit(unit):
    assert len(variants(unit * 5000)) <= len(unit) * 5000
    assert len(parsed(" ".join(f"{unit}{number}" for number in range(1000))).terms) <= 2 * MOST_TERMS


PIECES = ["C", "++", "#", ".", "-", "_", " ", "v1", "getName", "die", "und", "Katzen", "é", "的", "猫", "собака", "$"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_has_every_keyword_that_it_needs_as_a_query(text):
    query, stored = parsed(text), IndexEntry.unpack(entry("a", text).pack())
    counts, _, lengths = occurrences([stored], query.terms)
    statistics = Statistics.of([stored], query.terms)

    matches = statistics.matches(counts, lengths, query.keywords)

    assert len(set(query.terms.tolist())) == len(query.terms)
    assert np.vecdot(matches[0] > 0, statistics.shares(query.keywords)) == pytest.approx(min(len(query.terms), 1))
