"""Stored records have their own types, which keep what a later version has added."""

import json

import pytest

import memline
from memline.domain.errors import ConfigurationError
from memline.ports.store import Put
from memline.service.storage.codec import Stored
from memline.service.storage.keys import Prefix, partition
from tests.support.shorthand import said
from tests.support.webhooks import URL

LATER = {"added_later": {"kept": [1, None]}}

CASES = {
    "memory": (
        Prefix.MEMORY,
        [(), ("memory",)],
        lambda client: client.add("s", {"id": "m", "content": "old"}),
        lambda client: client.update("s", "m", content="new"),
    ),
    "thread": (
        Prefix.HEAD,
        [()],
        lambda client: client.threads.append("s", "t", said("old")),
        lambda client: client.threads.append("s", "t", said("new")),
    ),
    "file": (
        Prefix.FILE,
        [()],
        lambda client: client.files.put("s", "f", b"old"),
        lambda client: client.files.append("s", "f", b"new"),
    ),
    "block": (
        Prefix.BLOCK,
        [()],
        lambda client: client.blocks.put("s", "b", "old"),
        lambda client: client.blocks.append("s", "b", "new"),
    ),
    "agent": (
        Prefix.AGENT,
        [(), ("settings",), ("settings", "tools", 0)],
        lambda client: client.agents.create("s", "a", tools=[{"name": "weather"}]),
        lambda client: client.agents.update("s", "a", system="new"),
    ),
    "webhook": (
        Prefix.WEBHOOKS,
        [("w",)],
        lambda client: client.webhooks.put("w", URL),
        lambda client: client.webhooks.put("w", URL + "/new"),
    ),
}


def only_item(backend, prefix):
    owner = partition(prefix, backend.tenant) if prefix == Prefix.WEBHOOKS else backend.scope("s").partition(prefix)
    (item,) = backend.store.scan(owner)
    return item


def at(body, path):
    return at(body[path[0]], path[1:]) if path else body


def add_fields(backend, prefix, paths, fields):
    item = only_item(backend, prefix)
    body = json.loads(item.body)
    for path in paths:
        at(body, path).update(fields)
    backend.store.commit([Put(item.key, json.dumps(body).encode(), item.revision)])


@pytest.mark.parametrize("kind", CASES)
def test_an_update_keeps_stored_fields_that_it_does_not_know(backend, client, kind):
    prefix, paths, create, update = CASES[kind]
    create(client)
    add_fields(backend, prefix, paths, LATER)
    before = json.loads(only_item(backend, prefix).body)

    answer = update(client)

    after = json.loads(only_item(backend, prefix).body)
    assert after != before
    assert [at(after, path)["added_later"] for path in paths] == [LATER["added_later"]] * len(paths)
    assert "added_later" not in repr(answer)


def test_a_forget_drops_unknown_fields_as_they_may_hold_text(backend, client):
    client.add("s", {"id": "m", "content": "old"})
    add_fields(backend, Prefix.MEMORY, [(), ("memory",)], LATER)

    client.forget("s", "m")

    assert b"added_later" not in only_item(backend, Prefix.MEMORY).body


@pytest.mark.parametrize("changes", [{}, {"version": "of another type"}])
def test_a_record_of_a_newer_format_is_refused_by_name(backend, client, changes):
    client.add("s", {"id": "m", "content": "old"})
    add_fields(backend, Prefix.MEMORY, [()], {"format_version": 2, **changes})

    with pytest.raises(memline.ConfigurationError, match=r"has format 2.*upgrade Memline"):
        client.get("s", ["m"])


def test_a_later_format_is_stored_with_its_number_and_reads_the_earlier_one():
    class First(Stored):
        text: str

    class Second(First):
        FORMAT = 2

    first, second = First(text="a").encode(), Second(text="a").encode()

    assert (first, second) == (b'{"text":"a"}', b'{"text":"a","format_version":2}')
    assert Second.decode(first) == Second.decode(second) == Second(text="a")
    with pytest.raises(ConfigurationError, match="format 2"):
        First.decode(second)
