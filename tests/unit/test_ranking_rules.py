"""The ranking by itself. Each signal is tested on two candidates that differ in nothing else."""

import math
from datetime import UTC, datetime, timedelta

import pytest

from memline.domain.ranking.blend import blend
from memline.domain.ranking.candidates import Candidates
from memline.domain.ranking.diversity import diversify
from memline.domain.ranking.index_entry import Flag
from memline.domain.ranking.keywords import Statistics
from memline.domain.ranking.order import Preferences, choose_anchors, rank
from memline.domain.ranking.signals import Pool
from memline.domain.time import to_micros
from tests.support.entries import TODAY, asking, entry


def ranked(entries, query="", mode="hybrid", **preferences):
    parsed_query = asking(query)
    statistics = Statistics.of(entries, parsed_query.terms)
    candidates = Candidates.measure(entries, parsed_query, statistics)
    anchors = [anchor.ref for anchor in choose_anchors(candidates, parsed_query)]
    pool = Pool(candidates, anchors, statistics.shares(parsed_query.keywords))
    return list(rank(pool, parsed_query, mode, Preferences(now=to_micros(TODAY), **preferences)))


def refs(hits):
    return [hit.entry.ref for hit in hits]


def test_no_candidates_give_no_hits():
    assert ranked([], "tea") == []


def test_vector_mode_scores_the_best_passage_and_leaves_out_what_is_not_embedded():
    hits = ranked([entry("far", "tea", [0.2]), entry("long", "", [0.1, 0.8]), entry("bare", "tea")], "tea", "vector")

    assert [(hit.entry.ref, hit.score) for hit in hits] == [("long", 0.8), ("far", 0.2)]
    assert hits[0].similarity == pytest.approx(0.8)


def test_keyword_mode_is_bm25_as_a_share_of_the_query():
    hits = ranked(
        [entry("both", "green tea"), entry("one", "black tea"), entry("none", "a b", [1.0])], "green tea", "keyword"
    )

    green, tea = math.log(1 + 2.5 / 1.5), math.log(1 + 1.5 / 2.5)
    once = 1 / (1 + 1.2)  # One occurrence in a text of average length.
    assert refs(hits) == ["both", "one"]
    assert [hit.score for hit in hits] == pytest.approx([once, once * tea / (green + tea)], abs=1e-6)


def test_a_rare_word_and_a_short_text_count_for_more():
    entries = [
        entry("rare", "oolong x"),
        entry("short", "tea x"),
        entry("long", "tea x x x x"),
        entry("also", "tea x x"),
    ]

    assert refs(ranked(entries, "oolong tea", "keyword")) == ["rare", "short", "also", "long"]


def test_hybrid_mode_takes_either_kind_of_match_and_prefers_both():
    entries = [entry("meaning", "x", [0.6]), entry("both", "tea", [0.6]), entry("words", "tea"), entry("neither", "x")]

    hits = ranked(entries, "tea")

    assert (refs(hits)[0], set(refs(hits))) == ("both", {"both", "meaning", "words"})
    assert [hit.entry.ref for hit in hits if hit.similarity is None] == ["words"]


@pytest.mark.parametrize("mode", ["hybrid", "vector", "keyword"])
def test_of_two_equals_the_newer_comes_first_in_any_order(mode):
    entries = [entry("old", "tea", [0.5], sequence_number=1), entry("new", "tea", [0.5], sequence_number=2)]

    assert refs(ranked(entries, "tea", mode)) == refs(ranked(entries[::-1], "tea", mode)) == ["new", "old"]


def test_a_lone_memory_scores_by_its_similarity():
    (near,), (far,) = (ranked([entry("a", "x", [cosine])]) for cosine in (0.8, 0.2))

    assert near.score > far.score > 0


MARCH = {"time": datetime(2025, 3, 10, tzinfo=UTC), "flags": Flag.DATED}
JUNE = {"time": datetime(2025, 6, 10, tzinfo=UTC), "flags": Flag.DATED}


@pytest.mark.parametrize(
    ("signal", "query", "better", "worse"),
    [
        ("author", "What does Ana like?", {"author": "Ana"}, {"author": "Ben", "text": "Ana"}),
        ("date", "What happened in March 2025?", MARCH, JUNE),
        ("tells_time", "When was it?", {"flags": Flag.TELLS_TIME}, {}),
        ("role", "What do I like?", {}, {"flags": Flag.BY_MACHINE}),
        ("first_passage", "", {"cosines": [0.5, 0.1]}, {"cosines": [0.1, 0.5]}),
        ("length", "", {"thread": 1, "text": "x x x x"}, {"thread": 2}),
    ],
)
def test_a_signal_outweighs_being_newer(signal, query, better, worse):
    alike = {"text": "x", "cosines": [0.5]}

    first, second = ranked(
        [entry("worse", sequence_number=2, **alike | worse), entry("better", **alike | better)], query
    )

    assert first.entry.ref == "better"
    assert first.explained().get(signal, 0) > second.explained().get(signal, 0)


def test_an_assistants_turn_loses_nothing_when_the_query_asks_for_it():
    entries = [entry("user", "x", [0.5]), entry("assistant", "x", [0.5], flags=Flag.BY_MACHINE)]

    assert len({hit.score for hit in ranked(entries, "What did you recommend?")}) == 1


def test_a_memory_with_no_date_stands_between_the_right_and_the_wrong_one():
    entries = [entry("june", "x", [0.5], **JUNE), entry("undated", "x", [0.5]), entry("march", "x", [0.5], **MARCH)]

    assert refs(ranked(entries, "in March 2025")) == ["march", "undated", "june"]


def test_what_a_memory_is_given_for_lack_of_an_author_or_a_date_is_named_as_that():
    entries = [entry("full", "x", [0.5], author="Ana", **MARCH), entry("bare", "x", [0.5])]

    hits = {hit.entry.ref: hit for hit in ranked(entries, "What did Ana do in March 2025?")}

    full, bare = hits["full"].explained(), hits["bare"].explained()
    assert (bare["no_author"], bare["no_date"]) == (full["author"], full["date"])
    assert not {"author", "date"} & bare.keys()
    assert not {"no_author", "no_date"} & full.keys()
    assert sum(bare.values()) == pytest.approx(hits["bare"].score, abs=1e-4)


def test_a_note_gains_from_a_better_one_of_the_same_hour():
    def note(ref, text, cosine, time, **options):
        return entry(ref, text, [cosine], time=time, flags=Flag.DATED, **options)

    entries = [
        note("match", "dentist", 0.7, TODAY),
        note("same hour", "x", 0.3, TODAY + timedelta(minutes=20)),
        note("other month", "x", 0.3, TODAY + timedelta(days=40), sequence_number=2),
    ]

    assert refs(ranked(entries, "dentist")) == ["match", "same hour", "other month"]


@pytest.mark.parametrize("fields", [{}, {"thread": 1}, {"flags": Flag.DATED, "time": TODAY - timedelta(days=90)}])
def test_a_crowd_of_worse_notes_from_one_hour_overtakes_no_good_match(fields):
    crowd = [entry(f"crowd{n}", "x", [0.2], flags=Flag.DATED) for n in range(15)]
    good = [entry("best", "dentist", [0.7], **fields), entry("second", "dentist x", [0.55], axis=2, **fields)]

    assert set(refs(ranked([*good, *crowd], "dentist"))[:2]) == {"best", "second"}


def test_the_turn_that_answers_a_matching_question_gains_from_it():
    question = entry("question", "which tea", [0.7], thread=1, arrival=1, flags=Flag.ASKS)
    entries = [
        question,
        entry("answer", "oolong", [0.3], thread=1, arrival=2),
        entry("alone", "oolong", [0.3], thread=2),
    ]

    hits = {hit.entry.ref: hit for hit in ranked(entries, "tea")}

    assert hits["answer"].score > hits["alone"].score
    assert {"thread", "nearby_keywords", "answers_question"} <= hits["answer"].explained().keys()
    for hit in hits.values():
        assert sum(hit.explained().values()) == pytest.approx(hit.score, abs=1e-4)


def test_importance_and_recency_count_only_when_asked_for():
    entries = [
        entry("important", "", [0.5], importance=1.0, time=TODAY - timedelta(days=30)),
        entry("recent", "", [0.5], importance=0.0),
    ]

    def scores(**preferences):
        return {hit.entry.ref: hit.score for hit in ranked(entries, mode="vector", **preferences)}

    assert scores() == {"important": 0.5, "recent": 0.5}
    assert scores(importance=0.1) == {"important": 0.6, "recent": 0.5}
    assert scores(recency=0.2, half_life_days=30) == {"important": 0.6, "recent": 0.7}


@pytest.mark.parametrize(("weight", "second"), [(1.0, "twin"), (0.5, "different")])
def test_diversity_passes_over_a_repeat_unless_only_relevance_counts(weight, second):
    hits = ranked(
        [entry("best", "", [0.8]), entry("twin", "", [0.79]), entry("different", "", [0.7], axis=2)], mode="vector"
    )

    assert refs(diversify(hits, 2, weight)) == ["best", second]


def test_a_reranker_reorders_what_it_has_read_and_the_rest_stay_behind():
    hits = ranked(
        [entry(name, "", [cosine]) for name, cosine in (("a", 0.6), ("b", 0.55), ("unread", 0.5))], mode="vector"
    )

    blended = blend(hits, [-10.0, 10.0])

    assert refs(blended) == ["b", "a", "unread"]
    assert blended[0].score > blended[1].score >= blended[2].score
