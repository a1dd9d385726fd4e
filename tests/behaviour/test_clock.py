"""The clock is set back an hour, or two processes disagree on the time."""

from dataclasses import replace

import pytest

import memline
from memline.api.app import create_app
from memline.local.transport import InProcessTransport
from tests.support.backends import EmbeddedBackend
from tests.support.faults import MovableClock
from tests.support.shorthand import ids, moment, notes, said
from tests.support.webhooks import URL

HOUR = 3600


def test_writes_keep_their_order(backend, client):
    client.add("s", notes("a", "b"))
    backend.clock.advance(-HOUR)

    client.add("s", notes("c"))
    forgotten = client.submit("forget", "s", ids=["a"])
    replaced = client.submit("add", "s", memories=[{"id": "b", "content": "changed"}])
    backend.settle()

    assert client.event(forgotten).result["forgotten"] == 1
    assert client.event(replaced).result["results"] == [{"id": "b", "version": 2}]
    assert [(memory.id, memory.version) for memory in client.list("s")] == [("b", 2), ("c", 1)]
    assert client.stats("s").pending == 0


def test_an_event_that_was_queued_first_still_loses(backend, client):
    late = client.submit("add", "s", memories=notes("a"))
    client.submit("add", "erased", memories=notes("a"))
    backend.clock.advance(-HOUR)

    client.forget("s", "a")
    client.erase("erased")
    client.submit("add", "erased", memories=notes("b"))
    backend.settle()

    assert client.event(late).result["results"][0]["skipped"] == "stale"
    assert (ids(client.list("s")), ids(client.list("erased"))) == ([], ["b"])


def test_turns_and_documents_keep_their_order(backend, client):
    client.threads.append("s", "t", said("first"), remember=True)
    client.documents.put("s", "d", "The old text.", wait=0)
    backend.settle()
    backend.clock.advance(-HOUR)

    client.threads.append("s", "t", said("second"), remember=True)
    client.submit("document", "s", document="d", text="The new text.")
    backend.settle()

    (hit,) = client.query("s", "first", mode="keyword", neighbours=1).hits
    assert [turn.content for turn in hit.after] == ["second"]
    assert client.documents.get("s", "d") == b"The new text."


def test_expiry_and_webhooks_follow_the_clock_as_it_is_now(backend, client):
    client.webhooks.put("w", URL)
    backend.clock.advance(-HOUR)

    client.add("s", notes("brief", expires_at=moment(backend, 60)))
    client.submit("add", "s", memories=notes("lasting"))
    backend.settle()
    assert (ids(client.list("s")), len(backend.outside.requests)) == (["brief", "lasting"], 1)

    backend.sweep_after(61)
    assert ids(client.list("s")) == ["lasting"]


def test_a_process_that_opens_the_folder_later_follows_its_latest_write(tmp_path):
    with EmbeddedBackend(tmp_path) as ahead:
        ahead.clock.advance(HOUR)
        ahead.client().add("s", notes("a", "b"))
        ahead.client().submit("add", "s", memories=notes("c"))
        ahead.folder.queue.postpone(ahead.folder.queue.receive("events")[0])

    with memline.connect(tmp_path, tenant=ahead.tenant, embedder="hashing") as client:
        assert client.event(client.submit("forget", "s", ids=["a", "c"]), wait=30).result["forgotten"] == 2
        assert client.add("s", notes("d"), wait=True).indexed
        assert (ids(client.list("s")), client.stats("s").pending) == (["b", "d"], 0)


def test_a_process_that_was_idle_follows_anothers_writes(tmp_path):
    with EmbeddedBackend(tmp_path) as idle, EmbeddedBackend(tmp_path) as ahead:
        ahead.tenant = idle.tenant
        ahead.clock.advance(HOUR)
        ahead.client().add("s", notes("a"))

        event = idle.client().submit("forget", "s", ids=["a"])
        idle.settle()

        assert idle.client().event(event).result["forgotten"] == 1


@pytest.mark.backends("aws")
def test_on_aws_writes_that_are_further_apart_than_the_skew_keep_their_order(backend, client):
    behind = MovableClock()
    behind.advance(-1)
    transport = InProcessTransport(create_app(replace(backend.ports, clock=behind)))
    other = memline.Client("http://test", backend.key(), transport=transport)
    client.add("s", notes("direct", "queued"))

    assert other.forget("s", "direct").forgotten == 1
    behind.advance(1.001)
    event = other.submit("forget", "s", ids=["queued"])
    backend.settle()

    assert client.event(event).result["forgotten"] == 1
