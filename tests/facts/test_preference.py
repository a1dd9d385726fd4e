"""The profile and `recall` show a fact in the place of the statements that it covers."""

import pytest

from tests.support.facts import all_facts, answer, turn
from tests.support.recall import excerpts, facts, real_embedder


@pytest.fixture
def client(backend):
    backend.plug(embedder=real_embedder())
    return backend.client()


def test_the_profile_has_current_facts_and_the_statements_that_none_covers(client, tell):
    tell(turn("a", "I live in Chicago.", 2019), turn("b", "I'm allergic to peanuts.", 2020))
    tell(turn("c", "I moved to Denver.", 2024))

    assert facts(client) == ["I moved to Denver, for a fact.", "I'm allergic to peanuts."]
    assert client.profile("s").facts[0].sources == ["c"]
    assert excerpts(client.recall("s", "What do you know about me?")) == facts(client)[::-1]

    client.forget("s", ids=["c"])
    assert facts(client) == ["I'm allergic to peanuts."]


def test_a_fact_that_quotes_half_a_statement_does_not_hide_it(client, model, tell):
    model.will(answer((1, "I'm vegan", "I am vegan.")))
    tell(turn("a", "I'm vegan and I'm allergic to peanuts."))

    assert sorted(facts(client)) == ["I am vegan.", "I'm vegan and I'm allergic to peanuts."]


def test_recall_shows_a_fact_and_not_its_statement_unless_the_fact_is_filtered_out_or_forgotten(client, tell):
    tell(turn("a", "Thanks, that worked. I am vegan. Can you shorten the memo?"))
    assert excerpts(client.recall("s", "Suggest a dinner place")) == ["I am vegan, for a fact."]
    assert excerpts(client.recall("s", "Suggest a dinner place", filter={"role": "user"})) == ["I am vegan."]

    client.forget("s", ids=[all_facts(client)[0].id])

    assert excerpts(client.recall("s", "Suggest a dinner place")) == ["I am vegan."]


def test_recall_ends_with_the_current_fact_when_history_came_out_of_order(client, tell):
    tell(turn("b", "I moved to Denver.", 2024))
    tell(turn("a", "I live in Chicago.", 2019))

    *earlier, last = excerpts(client.recall("s", "Where do I live?"))

    assert (last, set(earlier) <= {"I live in Chicago."}) == ("I moved to Denver, for a fact.", True)


def test_a_need_stays_in_the_block_when_the_model_supersedes_its_fact_by_mistake(client, model, tell):
    tell(turn("a", "Thanks, that worked. I am vegan. Can you shorten the memo?", 2019))
    model.will(answer((1, "I own a kite", "I own a kite.")), '{"pairs": [{"new": 2, "other": 1}]}')
    tell(turn("b", "I own a kite.", 2024))

    assert all_facts(client)[0].superseded_at
    assert "I am vegan." in excerpts(client.recall("s", "Suggest a dinner place"))
