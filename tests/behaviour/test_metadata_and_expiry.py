"""Metadata that is given for several memories at once, and changing when a memory expires."""

import pytest

from memline import InvalidInputError
from tests.support.shorthand import ids, moment, notes, said


def metadata(client, space="s"):
    return [memory.metadata for memory in client.list(space)]


def test_the_metadata_of_an_add_lies_under_each_memorys_own(client):
    client.add("s", ["Tea", {"content": "Coffee", "metadata": {"app": "web", "n": 1}}], metadata={"app": "phone"})

    assert metadata(client) == [{"app": "phone"}, {"app": "web", "n": 1}]
    with pytest.raises(InvalidInputError) as refusal:
        client.add("s", "Milk", metadata=["app"])
    assert refusal.value.field == "metadata"


def test_remembered_turns_get_metadata_and_keep_it_through_a_replace_and_a_snapshot(client):
    client.threads.append("s", "t", said("One"), remember=True, metadata={"channel": "sms"})
    client.threads.replace("s", "t", said("One", "Two"), remember=True, metadata={"channel": "web"})
    client.threads.restore("copy", "t", client.threads.snapshot("s", "t"))

    assert metadata(client) == metadata(client, "copy") == [{"channel": "sms"}, {"channel": "web"}]
    with pytest.raises(InvalidInputError, match="needs remember"):
        client.threads.append("s", "t", said("Three"), metadata={"channel": "sms"})


def test_an_update_sets_keeps_and_clears_an_expiry(backend, client):
    client.add("s", [*notes("set"), *notes("kept", "cleared", expires_at=moment(backend, 60))])

    client.update("s", "set", expires_at=moment(backend, 60))
    client.update("s", "kept", importance=1)
    assert client.update("s", "cleared", expires_at=None).expires_at is None
    backend.sweep_after(120)

    assert ids(client.list("s")) == ids(client.query("s", "a note")) == ["cleared"]
    assert client.stats("s").memories == 1
