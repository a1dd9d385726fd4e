"""Listing what has failed, and trying it again."""

import json
from functools import partial

import pytest

import memline
from memline.ports.queue import QueueMessage
from memline.service.dispatch.dead_letters import describe, send_again, take_each
from tests.support.shorthand import ids, notes


def test_failed_events_are_listed_in_their_space_until_they_succeed(backend, client):
    client.add("s", notes("a"))
    backend.embedder.down = True
    failing = [client.submit("forget", "s", similar_to={"text": "a", "min_similarity": 2 / 3}) for _ in range(27)]
    client.submit("add", "s", memories=[{"content": "invalid here", "vector": [1.0]}])
    backend.run_events()

    listed = client.failed_events("s")

    assert sorted(event.event_id for event in listed) == sorted(failing)
    assert "switched off" in listed[0].error["detail"]
    assert client.failed_events("other") == backend.client("-rival").failed_events("s") == []
    with pytest.raises(memline.ForbiddenError):
        backend.client(spaces=["other"]).failed_events("s")
    backend.embedder.down = False
    client.retry_event(failing[0])
    assert len(client.failed_events("s")) == 26
    backend.run_events()
    assert (client.event(failing[0]).status, len(client.failed_events("s"))) == ("done", 26)


def test_a_space_whose_only_write_failed_is_listed(backend, client):
    def refuse_spaces_with_vectors(writes):
        if any(b'"width":384' in getattr(write, "body", b"") for write in writes):
            raise memline.UnavailableError("the store is switched off")

    backend.store.before_commit = refuse_spaces_with_vectors
    event_id = client.submit("add", "new", memories=notes("a"))
    backend.run_events()

    assert [(s.name, e.event_id) for s in client.spaces() for e in client.failed_events(s.name)] == [("new", event_id)]


def test_a_dead_letter_is_sent_again_with_its_own_time(backend, client):
    client.add("s", notes("forgotten"))
    backend.bury(
        json.dumps({"tenant": backend.tenant, "space": "s", "type": "add", "memories": notes("forgotten", "new")})
    )
    backend.send("not JSON")
    backend.run_events()
    backend.clock.advance(0.01)
    client.forget("s", "forgotten")

    with backend.letters.reading() as letters:
        described = sorted(map(describe, letters), key=lambda letter: letter.space or "")
    outcomes = sorted(take_each(backend.letters, partial(send_again, backend.queue)))
    backend.settle()

    assert [(letter.tenant, letter.space) for letter in described] == [(None, None), (backend.tenant, "s")]
    assert outcomes == [False, True]
    assert ids(client.list("s")) == ["new"]
    assert [result["skipped"] for result in client.event(described[1].id).result["results"][:1]] == ["stale"]
    assert [body for body, _ in backend.dead_letters()] == ["not JSON"]


@pytest.mark.aws
def test_the_copy_of_a_refused_message_keeps_its_id_and_time(aws):
    aws.queue.reject(QueueMessage("first-id", "{}", 1234, 1), "a reason")

    with aws.letters.reading() as letters:
        (letter,) = letters

    assert (letter.queue_message, letter.reason) == (QueueMessage("first-id", "{}", 1234, 1), "a reason")
