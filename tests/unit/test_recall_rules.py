"""The rules of recall that need no store and no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.labelled import read_labelled
from memline.domain.recall.excerpts import by_relevance, excerpt
from memline.domain.recall.request import request_in
from memline.domain.statements.finding import fingerprint, possible_statements
from memline.domain.statements.intent import asks_for_profile
from memline.domain.statements.sentences import own_sentences, sentence_spans
from tests.support.shorthand import said


def pieces(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    "sentences",
    [
        ["I see Dr. Lee at St. Anne's.", "It costs 3.50!", "Does it?"],
        ["So do I.", 'She said "no."', "Write to a.b@post.example."],
        ["我住在北京。", "你呢？"],
    ],
)
def test_sentences_end_where_a_reader_would_stop(sentences):
    text = " ".join(sentences)

    assert pieces(text, sentence_spans(text)) == sentences


@given(st.text())
def test_sentences_are_in_order_and_lose_nothing_but_space(text):
    assert "".join("".join(pieces(text, sentence_spans(text))).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "pasted",
    [
        "Proofread this: I am a pilot. I live in Rome.",
        "My aunt wrote:\nI am a pilot.",
        "\n> I am a pilot.",
        "\n```\n# I am a pilot.\n```",
        '"I am a pilot and I live in Rome."',
        "\nDear Ms Wu,\nI am a pilot.",
    ],
)
def test_pasted_and_quoted_text_is_not_the_writers_own(pasted):
    text = f"I keep bees. {pasted}"

    assert pieces(text, own_sentences(text)) == ["I keep bees."]


def test_wording_alone_finds_no_statement_in_a_language_that_it_cannot_read():
    assert possible_statements("Der Zug kommt um acht. Das Wetter bleibt schön.", signed=False) == []


def test_only_texts_that_say_the_same_are_repeats():
    assert fingerprint("I'm vegan!") == fingerprint("i am vegan")
    assert len(set(map(fingerprint, ["I use C++", "I use C#", "I take 5 mg", "I take 0.5 mg", "I take -5 mg"]))) == 5


def test_a_request_about_the_whole_person_is_told_from_one_about_a_subject():
    labelled = read_labelled("requests")

    assert [text for text, labels in labelled if asks_for_profile(text) != (labels == ["profile"])] == []
    assert not asks_for_profile("What do you know about my car?")


def test_a_short_follow_up_is_read_with_the_message_before():
    assert request_in(said("And dessert?", "Plan a dinner", "Hello")) == "And dessert?\nPlan a dinner"
    assert request_in(said("Who wrote the novel Emma?", "Plan a dinner")) == "Who wrote the novel Emma?"


def test_an_excerpt_marks_its_gaps_and_finds_a_word_far_from_the_nearest_passage():
    text = "It opens here. " + "Nothing to see. " * 500 + "The code is X91. More follows."

    best = by_relevance(text, {"x91": 1.0}, (0, 14))

    assert excerpt(text, best[:2]) == "It opens here. … The code is X91."
