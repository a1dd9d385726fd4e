import pytest

from memline import InvalidInputError
from tests.support.shorthand import ids, moment

PORTO = {"id": "porto", "content": "she lives in Porto"}
LISBON = {"id": "lisbon", "content": "she lives in Lisbon", "supersedes": ["porto"]}


def found(client, **options):
    return sorted(ids(client.query("s", "lives in Porto", **options)))


def test_a_superseded_memory_is_left_out_at_once_and_kept_as_history(backend, client):
    client.add("s", PORTO)
    backend.settle()
    client.add("s", LISBON)

    for _ in ("pending", "indexed"):
        assert found(client) == found(client, filter={"content": {"$contains": "lives"}}) == ["lisbon"]
        assert found(client, include_superseded=True) == ["lisbon", "porto"]
        backend.settle()
    old, new = client.get("s", ["porto", "lisbon"])
    assert (old.superseded_at, old.version, new.supersedes, new.superseded_at) == (new.created_at, 1, ["porto"], None)
    assert ids(client.list("s", filter={"superseded_at": {"$exists": True}})) == ["porto"]


@pytest.mark.parametrize("batch", [[PORTO, LISBON], [LISBON, PORTO]])
def test_a_memory_can_supersede_one_of_its_own_batch(client, batch):
    client.add("s", batch)

    assert found(client) == ["lisbon"]


def test_superseded_memories_do_not_crowd_out_the_current_one(backend, client):
    client.add("s", [{"id": f"old{n}", "content": "lives in Porto"} for n in range(100)])
    named = [[f"old{n}" for n in range(start, start + 20)] for start in (0, 0, 20, 40, 60, 80)]
    client.add("s", [{"id": f"new{n}", "content": f"moved {n}", "supersedes": old} for n, old in enumerate(named)])
    backend.settle()

    assert found(client) == [f"new{n}" for n in range(6)]


def test_it_stays_superseded_through_an_update_and_a_forget_until_it_is_added_again(client):
    client.add("s", [PORTO, LISBON])
    client.update("s", "porto", metadata={"checked": True})
    client.forget("s", "lisbon")
    assert found(client) == []

    client.add("s", PORTO)
    assert found(client) == ["porto"]


def test_an_add_that_was_held_up_in_the_queue_arrives_superseded(backend, client):
    client.submit("add", "s", memories=[PORTO], sent_at=moment(backend, -5))
    client.add("s", LISBON)
    backend.settle()

    assert found(client) == ["lisbon"]
    assert found(client, include_superseded=True) == ["lisbon", "porto"]


def test_a_late_event_does_not_supersede_what_was_written_after_it(backend, client):
    client.submit("add", "s", memories=[LISBON], sent_at=moment(backend, -5))
    client.add("s", PORTO)
    backend.settle()

    assert found(client) == ["lisbon", "porto"]


def test_superseding_a_forgotten_memory_does_not_bring_it_back(backend, client):
    client.add("s", PORTO)
    client.forget("s", "porto")
    client.add("s", LISBON)
    backend.settle()

    assert found(client, include_superseded=True) == ["lisbon"]
    assert client.stats("s").memories == 1


def test_neither_a_correction_nor_a_return_is_skipped_as_a_duplicate(client):
    client.add("s", PORTO)
    client.add("s", LISBON, skip_similar=0.1)
    client.add("s", {**PORTO, "id": "back"}, skip_similar=0.99)

    assert found(client) == ["back", "lisbon"]


@pytest.mark.parametrize("supersedes", [["lisbon"], [str(n) for n in range(21)], "porto"])
def test_bad_supersedes_are_refused(embedded, supersedes):
    with pytest.raises(InvalidInputError) as refusal:
        embedded.client().add("s", {**LISBON, "supersedes": supersedes})

    assert refusal.value.field == "memories[0].supersedes"
