"""A redaction takes a turn's facts along, and forgetting a fact everywhere takes its turn."""

import pytest

from tests.support.facts import all_facts
from tests.support.shorthand import said, texts

WAYS = {
    "the message": lambda client: client.threads.redact("s", "t", 1).redacted,
    "the fact": lambda client: client.forget("s", all_facts(client)[1].id, everywhere=True).forgotten == 1,
    "both": lambda client: (
        client.forget("s", filter={"content": {"$contains": "Quartz"}}, everywhere=True).forgotten == 2
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_turn_and_its_fact_go_together(backend, client, model, way):
    client.facts.enable("s")
    client.threads.append("s", "t", said("I live in Quartzville.", "I am vegan."), remember=True)
    backend.settle()
    assert len(all_facts(client)) == 2

    assert WAYS[way](client)

    assert texts(client.threads.read("s", "t")) == ["[redacted]", "I am vegan."]
    assert [memory.content for memory in client.list("s")] == ["I am vegan.", "I am vegan, for a fact."]
    backend.settle()
    backend.store.tidy(backend.clock.now())
    assert b"Quartzville" not in backend.everything_stored()
