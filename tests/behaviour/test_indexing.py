from memline.ports.store import Put
from memline.service.indexing.indexer import MAX_ATTEMPTS, process_outbox
from memline.service.storage.keys import Prefix
from memline.service.storage.outbox import OutboxEntry
from tests.support.shorthand import ids, notes


def outbox_entries(backend):
    return list(backend.store.scan(backend.scope("s").partition(Prefix.OUTBOX)))


def test_a_text_that_cannot_be_embedded_fails_alone_and_can_be_retried(backend, client):
    backend.embedder.refuses = "third"
    client.add("s", notes("first", "second", "third", "fourth"))
    backend.settle()

    assert vars(client.stats("s")) == {"memories": 4, "pending": 0, "failed": 1}
    assert [(f.id, f.reason) for f in client.failed_memories("s")] == [("third", "the model does not like this text")]
    assert sorted(ids(client.query("s", "note", mode="vector"))) == ["first", "fourth", "second"]
    assert ids(client.query("s", "third", mode="keyword")) == ["third"]

    backend.embedder.refuses = None
    assert client.retry_memories("s") == 1
    backend.settle()
    assert (client.stats("s").failed, ids(client.query("s", "third", mode="vector"))[0]) == (0, "third")


def test_forgetting_a_failed_memory_clears_its_failure(backend, client):
    backend.embedder.refuses = "m1"
    client.add("s", notes("m1"))
    backend.settle()

    client.forget("s", "m1")
    backend.settle()

    assert vars(client.stats("s")) == {"memories": 0, "pending": 0, "failed": 0}


def test_memories_outlast_an_outage_of_the_embedder(backend, client):
    backend.embedder.down = True
    client.add("s", notes("a", "b", "c"))
    backend.settle()
    assert vars(client.stats("s")) == {"memories": 3, "pending": 3, "failed": 0}

    backend.embedder.down = False
    backend.sweep_after(300)

    assert (client.stats("s").pending, backend.indexed(backend.scope("s"))) == (0, 3)


def test_an_outage_of_the_index_costs_no_second_embedding(backend, client):
    backend.index.down = True
    client.add("s", notes("a"))
    backend.settle()
    assert client.stats("s").pending == 1

    backend.index.down = False
    backend.sweep_after(300)

    assert (backend.indexed(backend.scope("s")), backend.embedder.embedded) == (1, ["a note about a"])


def test_a_text_that_always_crashes_the_model_blocks_nothing_and_fails_in_the_end(backend, client):
    backend.embedder.chokes_on = "poison"
    client.add("s", notes("poison", "a", "b"))
    backend.settle()
    assert (client.stats("s").pending, backend.indexed(backend.scope("s"))) == (1, 2)

    (entry,) = outbox_entries(backend)
    weary = OutboxEntry.model_validate_json(entry.body).model_copy(update={"attempts": MAX_ATTEMPTS})
    backend.store.commit([Put(entry.key, weary.model_dump_json().encode(), scheduled_at=0)])
    backend.sweep_after(1)

    assert vars(client.stats("s")) == {"memories": 3, "pending": 0, "failed": 1}


def test_a_write_during_embedding_is_not_lost_to_the_index(backend, client):
    client.add("s", {"id": "m1", "content": "old words"})

    def replace_meanwhile(_):
        backend.embedder.before_embed = None
        client.add("s", {"id": "m1", "content": "quite different"})

    backend.embedder.before_embed = replace_meanwhile
    backend.settle()

    result = client.query("s", "quite different", mode="vector")
    assert (result.hits[0].similarity, result.pending) == (1.0, 0)


def test_indexing_twice_changes_nothing(backend, client):
    client.add("s", notes("m1"))
    keys = [entry.key for entry in outbox_entries(backend)]

    assert process_outbox(backend.ports, keys, should_stop=lambda: True) == set(keys)
    assert process_outbox(backend.ports, keys) == process_outbox(backend.ports, keys) == set()
    assert (backend.indexed(backend.scope("s")), len(backend.embedder.embedded)) == (1, 1)


def test_however_long_an_outage_lasts_no_memory_is_given_up(backend, client):
    backend.embedder.down = True
    client.add("s", notes("a"))

    for _ in range(MAX_ATTEMPTS + 2):
        backend.sweep_after(301)

    assert vars(client.stats("s")) == {"memories": 1, "pending": 1, "failed": 0}


def test_an_unexpected_error_over_one_memory_holds_up_no_other(backend, client):
    def crash(passages):
        if "a note about poison" in passages:
            raise RuntimeError

    backend.embedder.before_embed = crash
    client.add("s", notes("poison", "a", "b"))
    backend.settle()

    assert (client.stats("s").pending, backend.indexed(backend.scope("s"))) == (1, 2)


def test_the_longest_memory_is_indexed_and_found_by_its_end(backend, client):
    client.add("s", {"id": "long", "content": "1,2;" * 125_000 + " Zebras migrate in July." * 400})
    backend.settle()

    result = client.query("s", "Zebras migrate in July.", mode="vector")
    assert (result.pending, client.stats("s").failed, result.hits[0].similarity > 0.9) == (0, 0, True)
