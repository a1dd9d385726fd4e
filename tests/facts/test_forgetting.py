"""A fact goes when any of its sources goes, and does not come back."""

import pytest

import memline
from memline.service.storage.keys import Prefix
from tests.support.facts import all_facts, answer, by_rule, current_facts, turn, turns_shown
from tests.support.shorthand import ids, moment, said

LOSSES = {
    "forgotten": lambda backend, client, id: client.forget("s", ids=[id]),
    "edited": lambda backend, client, id: client.update("s", id, content="Never mind."),
    "expired": lambda backend, client, id: backend.clock.advance(100),
    "thread deleted": lambda backend, client, id: client.threads.delete("s", "t"),
    "thread expired": lambda backend, client, id: backend.clock.advance(100),
    "popped": lambda backend, client, id: client.threads.pop("s", "t"),
    "erased": lambda backend, client, id: client.erase("s"),
}


def say_something(backend, client, loss):
    if loss == "expired":
        return client.add("s", [turn("a", "I live in Oslo.", expires_at=moment(backend, 50))]).ids[0]
    client.threads.append("s", "t", said("I live in Oslo."), remember=True)
    if loss == "thread expired":
        client.threads.set_expiry("s", "t", moment(backend, 50))
    return next(iter(client.list("s"))).id


def stored_memories(backend):
    return b"".join(item.body for item in backend.store.scan(backend.scope("s").partition(Prefix.MEMORY)))


@pytest.mark.parametrize("loss", LOSSES)
def test_a_fact_leaves_every_read_with_its_source_and_then_leaves_storage(backend, client, tell, tmp_path, loss):
    source = say_something(backend, client, loss)
    backend.settle()
    (fact,) = all_facts(client)
    assert b"for a fact" in stored_memories(backend)

    LOSSES[loss](backend, client, source)

    assert (all_facts(client), client.get("s", [fact.id])) == ([], [])
    assert fact.id not in ids(client.query("s", "Oslo fact"))
    with pytest.raises(memline.NotFoundError):
        client.history("s", fact.id)
    client.export_file(tmp_path / "export.jsonl")
    assert "for a fact" not in (tmp_path / "export.jsonl").read_text()

    backend.sweep_after(10)
    backend.sweep_after(10)
    assert b"for a fact" not in stored_memories(backend)
    assert backend.indexed(backend.scope("s")) == client.stats("s").memories == len(list(client.list("s")))


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_while_the_model_answers_stores_no_fact(backend, client, model, tell, loss):
    source = say_something(backend, client, loss)
    model.will(lambda request: (LOSSES[loss](backend, client, source), by_rule(request))[1])
    backend.settle()

    assert turns_shown(model)[0] == ["I live in Oslo."]
    assert b"for a fact" not in stored_memories(backend)
    backend.sweep_after(130)
    assert client.facts.status("s").pending == 0


def test_a_forget_just_before_the_commit_stops_it_and_the_other_turns_are_read_again(backend, client, model, tell):
    def forget_first(writes):
        if any(b"for a fact" in getattr(write, "body", b"") for write in writes):
            backend.store.before_commit = None
            client.forget("s", ids=["a"])

    backend.store.before_commit = forget_first
    tell(turn("a", "I live in Oslo."), turn("b", "I own a cat."))

    assert turns_shown(model) == [["I live in Oslo.", "I own a cat."], ["I own a cat."]]
    assert current_facts(client) == ["I own a cat"]
    assert b"Oslo" not in stored_memories(backend)


def test_a_fact_also_goes_with_a_turn_that_it_took_words_from(backend, client, model, tell):
    model.will(answer((3, "She moves to Rome", "My sister Beatrix moves to Rome.")))
    tell(turn("a", "Beatrix is my sister."), turn("b", "Nice weather."), turn("c", "She moves to Rome."))
    assert [fact.sources for fact in all_facts(client)] == [["c", "a"]]

    client.forget("s", ids=["a"])

    assert all_facts(client) == []
    backend.settle()
    assert b"Beatrix" not in stored_memories(backend)


def test_the_cascade_needs_no_model_and_no_setting(backend, client, tell):
    tell(turn("a", "I live in Oslo."))
    client.facts.disable("s")
    backend.settle()
    backend.plug(chat=None)

    client.forget("s", ids=["a"])
    backend.settle()

    assert b"Oslo" not in stored_memories(backend)


def test_forgetting_the_newer_fact_does_not_bring_back_the_older(backend, client, tell):
    tell(turn("a", "I live in Chicago.", 2019))
    tell(turn("b", "I moved to Denver.", 2024))

    client.forget("s", ids=["b"])
    client.facts.backfill("s")
    backend.settle()

    (chicago,) = all_facts(client)
    assert chicago.superseded_at
    assert client.history("s", chicago.id).superseded_by == []


def test_a_forgotten_fact_is_not_made_again_by_a_backfill_or_an_edit_elsewhere_in_its_turn(backend, client, tell):
    tell(turn("a", "I live in Oslo. I own a cat."))
    client.forget("s", ids=[all_facts(client)[0].id])

    client.facts.backfill("s")
    backend.settle()
    client.update("s", "a", content="I live in Oslo. I own a cat. I am vegan.")
    backend.settle()

    assert [fact.quotes for fact in all_facts(client)] == [["I am vegan"], ["I own a cat"]]


def test_a_replace_that_keeps_a_message_keeps_its_fact(backend, client, model, tell):
    client.threads.append("s", "t", said("I live in Oslo.", "I own a cat."), remember=True)
    backend.settle()
    cat = all_facts(client)[1]

    client.threads.replace("s", "t", said("I own a cat."), remember=True)
    backend.sweep_after(10)

    assert (all_facts(client), len(turns_shown(model))) == ([cat], 1)


@pytest.fixture
def export(backend, client, tell, tmp_path):
    client.facts.enable("s", instructions="Keep it all.")
    tell(turn("a", "I live in Chicago. I own a cat.", 2019))
    client.threads.append("s", "t", said("I moved to Denver."), remember=True)
    backend.settle()
    client.forget("s", ids=[all_facts(client)[-1].id])
    client.export_file(tmp_path / "export.jsonl", space="s")
    return tmp_path / "export.jsonl"


def test_an_import_keeps_facts_their_sources_and_what_was_forgotten(backend, client, model, export):
    asked = len(model.requests)
    assert client.import_file(export, space="copy", dry_run=True).outcomes["facts"] == {"created": 2}
    assert client.import_file(export, space="copy").outcomes["facts"] == {"created": 2}
    assert client.import_file(export, space="copy").outcomes["facts"] == {"unchanged": 2}
    client.facts.backfill("copy")
    backend.settle()

    assert (all_facts(client, "copy"), len(model.requests)) == (all_facts(client), asked)
    assert client.facts.status("copy").instructions == "Keep it all."

    client.threads.delete("copy", "t")
    assert [fact.sources for fact in all_facts(client, "copy")] == [["a"]]
    backend.sweep_after(10)
    assert client.stats("copy").memories == 2


def test_an_import_stores_no_fact_whose_source_the_space_has_forgotten(client, export):
    client.forget("copy", ids=["a"])

    assert client.import_file(export, space="copy").outcomes["facts"] == {"created": 1, "kept": 1}
    assert [fact.quotes for fact in all_facts(client, "copy")] == [["I moved to Denver"]]


def test_an_overwriting_import_leaves_the_facts_whole(backend, client, export):
    client.import_file(export, overwrite=True)
    backend.sweep_after(10)

    assert (len(all_facts(client)), current_facts(client)) == (2, ["I moved to Denver"])
