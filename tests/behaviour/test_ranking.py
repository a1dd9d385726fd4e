"""Each test holds two memories that match equally on their own, so that only the signal in question can part them."""

import pytest

from memline import InvalidInputError
from tests.support.shorthand import ids, moment, notes, numbered


@pytest.fixture(params=["pending", "indexed"])
def add(request, backend, client):
    def add(memories, space="s"):
        client.add(space, memories)
        if request.param == "indexed":
            backend.settle()

    return add


def thread(name, *texts, **fields):
    return [{"id": f"{name}{n}", "content": text, "thread_id": name, **fields} for n, text in enumerate(texts)]


def twins(first, second, content="the boiler was repaired"):
    """Of two equals the newer would come first."""
    return [{"id": "first", "content": content, **first}, {"id": "second", "content": content, **second}]


def test_an_answer_is_found_through_its_question_though_it_shares_no_word(add, client):
    add(thread("a", "hello", "nice day", "Which instrument does Pia play?", "cello, mostly", "ok", "bye"))
    add([{"id": f"n{n}", "content": f"filler{n} chatter{n}", "thread_id": f"t{n}"} for n in range(150)])

    hits = client.query("s", "instrument Pia play", k=2, explain=True).hits

    assert set(ids(hits)) == {"a2", "a3"}
    assert next(hit for hit in hits if hit.id == "a3").signals["answers_question"] > 0


def test_turns_are_neighbours_by_when_they_occurred_and_not_by_when_they_were_added(add, client):
    turns = [("d", "09:03"), ("a", "09:00"), ("c", "09:02"), ("b", "09:01"), ("c2", "09:02")]
    add([notes(name, thread_id="t", occurred_at=f"2025-01-01T{time}")[0] for name, time in turns])
    add(notes("elsewhere", thread_id="u", occurred_at="2025-01-01T09:01:30"))

    (hit,) = client.query("s", "c", mode="keyword", neighbours=2).hits

    assert (ids(hit.before), hit.id, ids(hit.after)) == (["a", "b"], "c", ["c2", "d"])


def test_neighbours_leave_out_what_is_forgotten_expired_or_filtered(add, backend, client):
    turns = thread("t", "zero", "one", "two", "three", "walrus", "five", "six", "seven")
    turns[2]["expires_at"], turns[5]["metadata"] = moment(backend, 60), {"private": True}
    add([*turns, {"id": "note", "content": "walrus tusks"}])
    client.forget("s", "t3")
    backend.clock.advance(120)

    turn, note = client.query(
        "s", "walrus", mode="keyword", neighbours=2, filter={"metadata.private": {"$ne": True}}
    ).hits

    assert (ids(turn.before), ids(turn.after)) == (["t0", "t1"], ["t6", "t7"])
    assert (note.before, note.after) == ([], [])


def test_a_turn_that_is_not_indexed_yet_takes_its_place_among_the_neighbours(backend, client):
    client.add("s", thread("t", "zero", "walrus"))
    backend.settle()
    client.add("s", notes("late", thread_id="t"))

    (hit,) = client.query("s", "walrus", mode="keyword", neighbours=1).hits

    assert (ids(hit.before), ids(hit.after)) == (["t0"], ["late"])


def test_neighbours_come_from_the_store_while_the_index_is_down(backend, client):
    client.add("s", thread("t", "zero", "walrus", "two"))
    backend.settle()
    backend.index.down = True

    result = client.query("s", "walrus", mode="keyword", neighbours=1)

    assert (ids(result.hits[0].before), ids(result.hits[0].after), result.degraded) == (["t0"], ["t2"], ["index"])


def test_what_a_named_author_said_comes_before_what_was_said_of_them(add, client):
    add(
        [
            {"id": "by", "author": "Ines", "content": "Omar boiler"},
            {"id": "of", "author": "Omar", "content": "Ines boiler"},
        ]
    )

    assert ids(client.query("s", "Ines boiler")) == ["by", "of"]
    assert ids(client.query("s", "Omar boiler")) == ["of", "by"]


@pytest.mark.parametrize(
    "when", ["on 14 March 2025", "on 2025-03-14", "in March", "yesterday", "last Friday", "in the past 3 days"]
)
def test_a_named_date_lifts_what_occurred_then(add, client, when):
    add(twins({"occurred_at": "2025-03-14T10:00"}, {"occurred_at": "2025-01-20T10:00"}))

    assert ids(client.query("s", f"boiler {when}", as_of="2025-03-15T08:00")) == ["first", "second"]


def test_a_named_date_reaches_past_the_nearest_candidates(backend, client):
    client.add("s", [{"id": "then", "content": "boiler pilot light gone", "occurred_at": "2024-06-02"}])
    client.add("s", [{"content": f"boiler b{n}", "occurred_at": "2025-01-01"} for n in range(120)])
    backend.settle()

    assert ids(client.query("s", "boiler on 2 June 2024", k=1)) == ["then"]


@pytest.mark.parametrize("when", ["on 03/04/2025", "on 31 February 2025", "on 2025-13-45", "9999 years ago"])
def test_an_ambiguous_or_impossible_date_gives_no_boost_and_no_error(client, when):
    days = ("2025-03-04", "2025-04-03", "2025-02-28", "2025-03-01")
    client.add("s", [{"content": "the boiler", "occurred_at": day} for day in days])

    hits = client.query("s", f"boiler {when}", explain=True).hits

    assert len(hits) == 4
    assert len({hit.score for hit in hits}) == 1
    assert not any("date" in hit.signals for hit in hits)


def test_the_user_comes_before_the_assistant_unless_the_assistant_is_asked_about(add, client):
    add(twins({"role": "user"}, {"role": "assistant"}))

    assert ids(client.query("s", "the boiler")) == ["first", "second"]
    assert len({hit.score for hit in client.query("s", "what did you say of the boiler").hits}) == 1


def test_a_note_lies_between_those_that_a_date_lifts_and_those_that_it_does_not(add, client):
    add([*twins({"occurred_at": "2025-03-14"}, {"occurred_at": "2020-01-01"})])
    add([{"id": "note", "content": "the boiler was repaired"}])

    assert ids(client.query("s", "boiler on 2025-03-14")) == ["first", "note", "second"]


@pytest.mark.parametrize("mode", ["hybrid", "vector", "keyword"])
def test_weights_prefer_the_important_or_the_recent(add, client, mode):
    add(twins({"importance": 0.9, "occurred_at": "2024-01-01"}, {"importance": 0.1, "occurred_at": "2025-01-01"}))

    def best(**options):
        return ids(client.query("s", "boiler", mode=mode, **options))[0]

    assert best(weights={"importance": 0.1}) == "first"
    assert best(weights={"importance": 0.1, "recency": 0.5}, as_of="2025-01-02") == "second"
    assert best(weights={"recency": 0.5}, as_of="2024-01-02") == "first"


def test_signals_add_up_to_the_score(add, client):
    add(thread("t", "When is the boiler due?", "I fixed it last week", "good", author="Ines", occurred_at="2025-03-14"))
    add(notes("boiler", role="assistant"))

    hits = client.query("s", "When did Ines fix the boiler in March 2025", explain=True, weights={"recency": 1}).hits

    assert [sum(hit.signals.values()) for hit in hits] == pytest.approx([hit.score for hit in hits], abs=1e-4)
    assert {"similarity", "keywords", "author", "date", "tells_time", "role"} <= {n for h in hits for n in h.signals}
    assert client.query("s", "boiler").hits[0].signals is None


def test_scores_do_not_depend_on_indexing_or_on_another_tenant(backend, client):
    texts = [f"turn {n} is about {'the boiler' if n % 7 == 0 else f'topic{n}'}{'?' * (n % 2)}" for n in range(40)]
    client.add("s", thread("t", *texts, author="Ines"))

    def scores():
        return {hit.id: pytest.approx(hit.score, abs=1e-4) for hit in client.query("s", "Ines boiler turn 14").hits}

    pending = scores()
    backend.settle()
    indexed = scores()
    backend.client("-other").add("s", thread("t", *["boiler boiler"] * 60, author="Ines"))
    backend.settle()

    assert {id: score.expected for id, score in pending.items()} == indexed
    assert {id: score.expected for id, score in indexed.items()} == scores()


@pytest.mark.parametrize("mode", ["hybrid", "vector", "keyword"])
def test_a_very_long_query_is_cut_and_says_so(client, mode):
    client.add("s", numbered(2))

    result = client.query("s", "note " + " ".join(f"word{n}" for n in range(20_000)), mode=mode)

    assert (len(result.hits), result.degraded) == (2, ["query_length"])


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"neighbours": 11}, "neighbours"),
        ({"budget_tokens": 0}, "budget_tokens"),
        ({"as_of": "soon"}, "as_of"),
        ({"weights": {"beauty": 1}}, "weights.beauty"),
        ({"weights": {"recency": 1, "half_life_days": 0}}, "weights.half_life_days"),
        ({"other_spaces": [f"s{n}" for n in range(8)]}, "other_spaces"),
        ({"other_spaces": ["a/b"]}, "other_spaces[0]"),
    ],
)
def test_a_bad_option_is_refused_by_name(embedded, options, field):
    with pytest.raises(InvalidInputError) as refusal:
        embedded.client().query("s", "boiler", **options)

    assert refusal.value.field == field


@pytest.mark.parametrize("as_of", ["0001-01-01", "9999-12-31T23:59:59"])
def test_the_ends_of_the_calendar_are_no_error(embedded, as_of):
    client = embedded.client()
    client.add("s", twins({"occurred_at": "0001-01-01"}, {"occurred_at": "9999-12-31"}))

    text = "boiler yesterday, today, last week, last Monday, this year or in May"
    assert len(client.query("s", text, as_of=as_of, weights={"recency": 1}).hits) == 2
