"""Statements and the profile. Unless a test says otherwise, the embedder is one for which wording alone decides."""

import asyncio

import pytest

import memline
from memline.service.indexing.rebuild import continue_rebuild, start_rebuild
from memline.service.storage.keys import Prefix
from tests.support.recall import excerpts, facts, real_embedder
from tests.support.shorthand import ids, moment, said

TURN = "Thanks, that worked. I'm allergic to peanuts. Can you shorten the memo?"


def saved(backend):
    return backend.store.count(backend.scope("s").partition(Prefix.STATEMENTS))


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("model", ["hashing", "real"])
def test_only_what_people_say_of_themselves_is_in_the_profile(backend, client, model, indexed):
    if model == "real":
        backend.plug(embedder=real_embedder())
    client.documents.put("s", "memoir", "I live in Paris.", wait=0)
    backend.settle()
    client.add("s", ["Allergic to shellfish", "The invoice was sent on Monday."])
    others = [{"role": role, "content": "I live in the cloud."} for role in ("assistant", "system")]
    spoken = said(
        TURN, "Where do I live?", "Translate this: I have two sisters.", "I need help with my essay.", "Tell me a joke."
    )
    client.threads.append("s", "t", [*others, *spoken, *said("I'm vegan, so what can I cook?")], remember=True)
    if indexed:
        backend.settle()

    assert facts(client) == ["I'm vegan", "I'm allergic to peanuts.", "Allergic to shellfish"]


def test_a_fact_names_every_source_and_the_latest_time(backend, client):
    told = {"b": "2025-02-01", "c": "2025-03-01", "a": "2025-01-01"}
    client.add("s", [{"id": id, "content": TURN, "author": "Ana", "occurred_at": day} for id, day in told.items()])
    client.add("s", {"id": "ben", "content": TURN, "author": "Ben", "occurred_at": "2024-01-01"})
    backend.settle()

    listed = [(fact.author, fact.sources, str(fact.occurred_at.date())) for fact in client.profile("s").facts]

    assert listed == [("Ana", ["c", "b", "a"], "2025-03-01"), ("Ben", ["ben"], "2024-01-01")]


def test_statements_change_no_count_and_no_query(backend, client):
    client.add("s", {"id": "turn", "content": TURN})
    backend.settle()

    assert (saved(backend), client.stats("s").memories, backend.indexed(backend.scope("s"))) == (1, 1, 1)
    assert [hit.content for hit in client.query("s", "peanuts").hits] == [TURN]


def test_pages_give_each_fact_once_even_when_a_latest_repeat_has_gone(backend, client):
    towns = [f"I live in town {number}." for number in range(130)]
    client.add("s", towns)
    client.add("s", {"content": towns[0], "expires_at": moment(backend, 60)})
    backend.settle()
    backend.clock.advance(61)

    pages = [client.profile("s", limit=50)]
    while pages[-1].next:
        pages.append(client.profile("s", limit=50, cursor=pages[-1].next))

    assert [fact.content for page in pages for fact in page.facts] == towns[::-1]
    with pytest.raises(memline.InvalidInputError, match="cursor"):
        client.profile("s", cursor="nonsense")


def test_a_statement_follows_its_memory_at_once_and_leaves_nothing_behind(backend, client):
    client.add("s", [{"id": "a", "content": TURN}, {"id": "b", "content": "I live in Oslo."}])
    client.threads.append("s", "t", said("I work as a vet."), remember=True)
    backend.settle()
    assert saved(backend) == 3

    client.forget("s", "a")
    client.update("s", "b", content="Hello there. I live in Bergen.")
    client.threads.delete("s", "t")

    assert facts(client) == ["I live in Bergen."]
    backend.settle()
    assert (facts(client), saved(backend)) == (["I live in Bergen."], 1)
    client.erase("s")
    backend.settle()
    assert (facts(client), saved(backend)) == ([], 0)


def test_statements_outlast_a_change_of_metadata_with_no_embedder(backend, client):
    client.add("s", {"id": "a", "content": TURN})
    backend.settle()
    backend.embedder.down = True

    client.update("s", "a", metadata={"seen": True})
    backend.settle()

    assert (facts(client), client.stats("s").pending) == (["I'm allergic to peanuts."], 0)


@pytest.mark.own_indexes
def test_a_rebuild_finds_the_statements_that_are_missing(backend, client):
    client.add("s", {"id": "a", "content": TURN})
    backend.settle()
    backend.store.purge(backend.scope("s").partition(Prefix.STATEMENTS), 10)
    assert facts(client) == []

    start_rebuild(backend.ports)
    continue_rebuild(backend.ports)

    assert (facts(client), client.stats("s").pending) == (["I'm allergic to peanuts."], 0)


def test_an_imported_memory_has_its_statements(backend, client, tmp_path):
    client.add("s", TURN)
    backend.settle()
    client.export_file(tmp_path / "all.jsonl", vectors=True)
    other = backend.client("other")

    other.import_file(tmp_path / "all.jsonl")
    backend.settle()

    assert facts(other) == ["I'm allergic to peanuts."]


def test_a_space_of_supplied_vectors_has_a_profile_and_recalls_by_keyword(backend, client):
    client.add("s", [{"id": "a", "content": TURN, "vector": [1, 0]}, {"content": "A red kettle", "vector": [0, 1]}])
    backend.settle()

    assert facts(client) == excerpts(client.recall("s", "Who am I?")) == ["I'm allergic to peanuts."]
    assert (ids(client.recall("s", "peanuts")), client.recall("s", "Mongolia").prompt) == (["a"], "")


def test_with_an_unfamiliar_embedder_the_gate_still_opens_and_shuts(backend, client):
    client.add(
        "s", [{"id": "a", "content": "I live in Chicago."}, {"id": "b", "content": "Deploy keys rotate weekly."}]
    )
    backend.settle()

    assert ids(client.recall("s", "Where do I live?")) == ["a"]
    assert ids(client.recall("s", "When do the deploy keys rotate?")) == ["b"]
    assert client.recall("s", "What is the capital of Mongolia?").prompt == ""


def test_an_embedder_outage_leaves_keywords_and_is_named(backend, client):
    client.add("s", {"id": "a", "content": TURN})
    backend.settle()
    backend.embedder.down = True

    result = client.recall("s", "peanuts")

    assert (ids(result), result.degraded) == (["a"], ["embedder"])
    with pytest.raises(memline.UnavailableError, match="embedder"):
        client.recall("s", "Suggest a snack")


def test_a_space_that_was_never_written_to_knows_nothing(client):
    assert (client.profile("s").facts, client.recall("s", "Who am I?").prompt) == ([], "")


def test_the_async_client_recalls_too(tmp_path):
    async def ask():
        async with memline.connect_async(tmp_path, embedder="hashing") as memory:
            await memory.add("s", "I live in Oslo.")
            return excerpts(await memory.recall("s", "Where do I live?")), (await memory.profile("s")).facts[0].content

    assert asyncio.run(ask()) == (["I live in Oslo."], "I live in Oslo.")
