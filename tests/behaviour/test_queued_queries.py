import pytest

from memline import ForbiddenError
from tests.support.shorthand import notes

OPTIONS = {"other_spaces": ["shared"], "explain": True, "neighbours": 1, "budget_tokens": 700, "include_vectors": True}


@pytest.fixture
def asked(backend, client):
    client.add("s", notes("kettle", "toaster", "oven", thread_id="t"))
    long = "Nothing of note happened. " * 200 + "The toaster manual says to empty the crumb tray."
    client.add("shared", {"id": "manual", "content": long})
    backend.settle()
    event_id = client.submit("query", "s", text="toaster crumb tray", k=2, **OPTIONS)
    backend.settle()
    return event_id


def test_a_queued_query_answers_as_a_direct_one_does(client, asked):
    direct = client.query("s", "toaster crumb tray", k=2, **OPTIONS)

    assert {(hit.space, hit.id) for hit in direct.hits} == {("s", "toaster"), ("shared", "manual")}
    assert "crumb tray" in direct.prompt
    assert client.event(asked).result == direct.model_dump(mode="json")


def test_what_has_gone_leaves_a_kept_result_and_its_prompt(client, asked):
    client.forget("s", "kettle")
    client.erase("shared")

    result = client.event(asked).result

    (hit,) = result["hits"]
    assert (hit["id"], hit["before"], [turn["id"] for turn in hit["after"]]) == ("toaster", [], ["oven"])
    assert "oven" in result["prompt"]
    assert "kettle" not in result["prompt"]
    assert "crumb" not in result["prompt"]


def test_a_result_needs_a_key_that_covers_all_of_its_spaces(backend, asked):
    with pytest.raises(ForbiddenError, match="shared"):
        backend.client(spaces=["s"]).event(asked)
