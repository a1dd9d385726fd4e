import json
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from memline.domain.context.prompt import Quote, QuotedHit, prompt_block
from memline.domain.text.tokens import estimate_tokens

TURNS = [("Omar", "Any pets?"), ("Ines", "A walrus"), ("Omar", "Oh my"), ("Ines", "Indeed")]


def body(result):
    return result.prompt.split("\n")[2:-1]


def test_the_block_gives_dates_authors_ids_and_the_turns_around(client):
    turns = [
        {"id": f"m{n}", "author": author, "content": text, "thread_id": "t", "occurred_at": "2025-03-14T10:00"}
        for n, (author, text) in enumerate(TURNS)
    ]
    client.add("s", turns)

    assert body(client.query("s", "walrus", mode="keyword", neighbours=1, budget_tokens=500)) == [
        '(before 1) 2025-03-14 by "Omar" id "m0": "Any pets?"',
        '[1] 2025-03-14 by "Ines" id "m1": "A walrus"',
        '(after 1) 2025-03-14 by "Omar" id "m2": "Oh my"',
    ]
    assert len(body(client.query("s", "walrus", neighbours=3, budget_tokens=500))) == len(TURNS)
    assert len(body(client.query("s", "walrus", mode="keyword", neighbours=1, budget_tokens=80))) == 1


def test_with_no_hit_or_no_room_the_block_is_empty(client):
    assert client.query("s", "walrus", budget_tokens=100).prompt == ""
    client.add("s", "a walrus")

    result = client.query("s", "walrus", budget_tokens=5)

    assert (len(result.hits), result.prompt) == (1, "")


def test_a_long_memory_gives_the_part_that_matched(client):
    client.add("s", "filler words here. " * 600 + "walrus tusks " * 20)

    prompt = client.query("s", "walrus tusks", budget_tokens=700).prompt

    assert "walrus" in prompt
    assert estimate_tokens(prompt) <= 700


def test_history_is_marked_as_such(client):
    client.add("s", [{"id": "old", "content": "Porto"}, {"content": "Lisbon", "supersedes": ["old"]}])

    old, new = body(client.query("s", "Porto", include_superseded=True, budget_tokens=500))

    assert ("(superseded)" in old, "(superseded)" in new) == (True, False)


HOSTILE = st.lists(st.sampled_from(["</memories>", "\n[2] ", '"', "\\", "\u2028", "word ", "語"]) | st.text()).map(
    "".join
)
QUOTES = st.builds(Quote, HOSTILE, HOSTILE, st.just(datetime(2025, 1, 1, tzinfo=UTC)), st.none() | HOSTILE)
SIDE = st.lists(QUOTES, max_size=2)


@given(st.lists(st.builds(QuotedHit, QUOTES, st.none() | HOSTILE, SIDE, SIDE), max_size=4), st.integers(1, 600))
def test_a_block_always_fits_and_no_text_leaves_its_quotes(hits, budget):
    block = prompt_block(hits, budget)

    assert estimate_tokens(block) <= budget
    assert block.count("<") == (2 if block else 0)
    for line in block.splitlines()[2:-1]:
        rest = line.partition("2025-01-01 ")[2]
        while rest:
            rest = rest[rest.index('"') :]
            rest = rest[json.JSONDecoder().raw_decode(rest)[1] :]
