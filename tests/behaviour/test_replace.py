"""A message that is still there after a replace keeps its time, and its memory or its having been forgotten."""

import pytest

from memline import UnavailableError
from tests.support.shorthand import said, texts

T = "/v1/spaces/s/threads/t"
FILLER = [f"filler {number}" for number in range(20)]


def listed(client):
    return list(client.list("s"))


def memories(client):
    return {memory.content: memory for memory in listed(client)}


def remembering(client, *contents, forgotten=()):
    client.threads.append("s", "t", said(*contents), remember=True)
    for content in forgotten:
        client.forget("s", memories(client)[content].id)


def times(client):
    return {m["message"]["content"]: m["occurred_at"] for m in client.threads.snapshot("s", "t")["messages"]}


@pytest.mark.parametrize("remember", [True, False])
@pytest.mark.parametrize("filler", [[], FILLER * 3], ids=["at once", "staged"])
def test_a_kept_message_keeps_all_that_it_had_wherever_it_moves(backend, client, filler, remember):
    remembering(client, "dropped", "secret", "bees", forgotten=["secret"])
    bees = client.update("s", memories(client)["bees"].id, content="wasps", metadata={"checked": True})
    before = times(client)
    backend.clock.advance(86400)

    for order in (["bees", *filler, "secret"], ["secret", *filler, "new", "bees"]):
        client.threads.replace("s", "t", said(*order), remember=remember)
        assert memories(client)["wasps"] == bees
    backend.sweep_after(60)

    assert memories(client).keys() == {"wasps", *([*filler, "new"] if remember else [])}
    assert client.query("s", "wasps").hits[0].id == bees.id
    assert [times(client)[text] == before.get(text) for text in ("secret", "bees", "new")] == [True, True, False]
    assert "wasps" not in str(client.threads.context("s", "t", 8000, recall={"text": "wasps"}).messages)
    client.threads.delete("s", "t")
    backend.sweep_after(60)
    assert client.stats("s").memories == 0


def test_a_message_with_other_fields_or_another_shape_is_still_the_same(client):
    remembering(client, "secret", "bees", forgotten=["secret"])
    before = listed(client)

    resent = [{"content": "secret ", "role": "user", "id": 7}, {"role": "user", "content": [{"text": "bees"}]}]
    client.threads.replace("s", "t", resent, format="bedrock", remember=True)

    assert listed(client) == before


@pytest.mark.parametrize(("rest", "left"), [(["a", "yes"], [1]), (["yes", "a"], [0, 1]), (["yes", "a", "yes"], [0, 1])])
def test_of_equal_messages_each_keeps_its_own_fate(client, rest, left):
    remembering(client, "yes", "a", "yes")
    before = listed(client)
    client.forget("s", before[2].id)

    client.threads.replace("s", "t", said(*rest), remember=True)

    assert listed(client) == [before[place] for place in left]


def test_a_message_that_never_had_a_memory_gets_one_with_its_own_time(client):
    client.threads.append("s", "t", said("bees"), occurred_at="2020-01-01T00:00:00Z")

    client.threads.replace("s", "t", said("bees"), remember=True)

    assert memories(client)["bees"].occurred_at.year == 2020


def test_a_replace_in_parts_changes_nothing_until_its_last_and_heeds_a_forget_meanwhile(backend, client, http):
    def part(name, offset, *contents, last=False):
        upload = {"id": name, "offset": offset, "last": last}
        body = {"messages": said(*contents), "remember": True, "upload": upload}
        http.put(f"{T}/messages", json=body).raise_for_status()

    remembering(client, "yes", "secret", "yes", "late", forgotten=["secret"])
    before = listed(client)
    part("abandoned", 0, "yes", "secret", "yes", "late")
    part("u", 0, "late", "yes")
    assert listed(client) == before

    client.forget("s", before[2].id)
    part("u", 2, "secret", "yes", last=True)
    backend.sweep_after(2 * 3600)
    backend.sweep_after(60)

    assert (listed(client), texts(client.threads.read("s", "t"))) == (before[:2], ["late", "yes", "secret", "yes"])


@pytest.mark.parametrize("commit", [1, 2, 3])
def test_an_interrupted_replace_loses_nothing_and_can_be_repeated(backend, client, commit):
    remembering(client, "secret", *FILLER, forgotten=["secret"])
    before, again = listed(client), said(*FILLER, "secret")
    backend.store.fail_commit(commit)

    with pytest.raises(UnavailableError):
        client.threads.replace("s", "t", again, remember=True, idempotency_key="k")
    assert listed(client) == before
    client.threads.replace("s", "t", again, remember=True, idempotency_key="k")
    backend.sweep_after(60)

    assert listed(client) == before


def test_a_snapshot_that_is_put_back_revives_nothing_that_its_thread_has_forgotten(client):
    remembering(client, "secret", "bees")
    saved = client.threads.snapshot("s", "t")
    client.forget("s", memories(client)["secret"].id)
    before = listed(client)

    client.threads.restore("s", "t", saved)

    assert listed(client) == before


def test_a_copy_of_a_thread_knows_what_not_to_remember(backend, client, tmp_path):
    remembering(client, "secret", "bees", forgotten=["secret"])
    client.threads.replace("s", "t", said("bees", "secret"))
    client.export_file(tmp_path / "export.jsonl")
    imported, restored = backend.client("imported"), backend.client("restored")
    imported.import_file(tmp_path / "export.jsonl")
    restored.threads.restore("s", "t", client.threads.snapshot("s", "t"))

    for copy in (imported, restored):
        copy.threads.replace("s", "t", said("secret", "bees"), remember=True)
        assert list(memories(copy)) == ["bees"]
