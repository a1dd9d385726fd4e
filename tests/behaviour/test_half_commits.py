"""On AWS a read can see some of a transaction's writes before the others. Nothing may be concluded from that half."""

import pytest

from memline.ports.store import Put
from memline.service.storage.keys import Prefix, prefix_of
from tests.support.chat import call, scripted_model
from tests.support.half_commits import HalfCommits
from tests.support.shorthand import ids, notes, said


@pytest.fixture
def store(backend):
    backend.store.real = halves = HalfCommits(backend.store.real)
    yield halves
    assert halves.has_lagged, "the test never met half of a commit"


@pytest.fixture
def model(backend, client):
    with scripted_model() as model:
        backend.plug(chat=model.adapter())
        yield model


def writing(kind):
    return lambda writes: any(prefix_of(write.key) == kind for write in writes)


def settle(backend):
    backend.settle()
    backend.sweep_after(1)


@pytest.mark.parametrize("write", ["add", "replace", "forget"])
def test_the_indexer_keeps_an_outbox_entry_whose_record_it_has_not_seen(backend, client, store, write):
    client.add("s", notes("other", *([] if write == "add" else ["m"])))
    backend.settle()
    store.lag(Prefix.MEMORY, reads=1)
    if write == "forget":
        client.forget("s", "m")
    else:
        client.add("s", {"id": "m", "content": "zebra"})

    settle(backend)

    assert (client.stats("s").pending, backend.indexed(backend.scope("s"))) == (0, 1 if write == "forget" else 2)
    assert ids(client.query("s", "zebra", mode="keyword")) == ([] if write == "forget" else ["m"])


@pytest.mark.parametrize("reads", [1, 9])
def test_a_callers_vector_is_indexed_though_its_record_shows_first(backend, client, store, reads):
    client.add("s", notes("other", vector=[0.0, 1.0]))
    backend.settle()
    store.lag(Prefix.VECTORS, reads=reads)
    client.add("s", notes("m", vector=[1.0, 0.0]))

    settle(backend)

    assert ids(client.query("s", vector=[1.0, 0.0], min_similarity=0.9)) == ["m"]


def test_a_callers_vector_is_read_with_its_memory(client, store):
    store.lag(Prefix.VECTORS)
    client.add("s", notes("m", vector=[1.0, 0.0]))

    assert client.get("s", "m", include_vectors=True)[0].vector == [1.0, 0.0]


def test_a_failure_shows_before_its_memory_stops_being_pending(backend, client, store):
    backend.embedder.refuses = "poison"
    client.add("s", notes("poison"))
    store.lag(Prefix.FAILURE, when=writing(Prefix.OUTBOX), reads=1)
    backend.settle()

    assert [failure.id for failure in client.failed_memories("s")] == ["poison"]


def test_a_finished_event_has_its_result(backend, client, store):
    store.lag(Prefix.RESULT)
    event = client.submit("add", "s", memories=notes("m"))
    backend.run_events()

    assert client.event(event).result["results"][0]["id"] == "m"


def test_an_event_that_has_just_failed_can_be_retried(backend, client, store):
    client.add("s", notes("m"))
    event = client.submit("forget", "s", similar_to={"text": "note", "min_similarity": 0.9})
    store.lag(Prefix.FAILED_EVENT)
    backend.embedder.down = True
    backend.run_events()
    backend.embedder.down = False
    assert client.event(event).status == "failed"

    client.retry_event(event)
    backend.run_events()

    assert client.event(event).status == "done"


@pytest.mark.parametrize("late", [Prefix.RESULT, Prefix.HEAD, Prefix.LOG_ENTRY])
def test_a_finished_turn_is_read_whole(backend, client, model, store, late):
    client.agents.create("s", "a")
    model.will([call("send_message", message="Hello")])
    store.lag(late, when=writing(Prefix.RESULT))
    client.agents.message("s", "a", "Hi", wait=0, idempotency_key="k")
    backend.settle()

    assert client.agents.message("s", "a", "Hi", idempotency_key="k").messages == ["Hello"]


def test_a_turn_that_has_just_failed_can_be_retried(backend, client, model, store):
    client.agents.create("s", "a")
    model.will((401, "No"), "Hello")
    store.lag(Prefix.FAILED_EVENT)
    event = client.agents.message("s", "a", "Hi", wait=0).event_id
    backend.settle()

    client.retry_event(event)
    backend.settle()

    assert client.event(event).result["messages"] == ["Hello"]


@pytest.mark.parametrize("late", [Prefix.AGENT, Prefix.RUN])
def test_a_new_agent_is_found_whole(client, model, store, late):
    store.lag(late)

    assert client.agents.create("s", "a").status == "idle"


def test_a_thread_is_read_with_the_state_that_its_head_counts(client, store):
    store.lag(Prefix.STATE)
    client.threads.put_state("s", "t", {"step": 1})

    assert client.threads.get_state("s", "t").state == {"step": 1}


def test_a_deleted_thread_takes_its_newest_state_along(backend, client, store):
    store.lag(Prefix.STATE, reads=1)
    client.threads.put_state("s", "t", {"step": 1})

    client.threads.delete("s", "t")

    assert backend.store.count(backend.scope("s").partition(Prefix.STATE)) == 0


def test_a_popped_message_takes_its_new_memory_along(client, store):
    store.lag(Prefix.MEMORY)
    client.threads.append("s", "t", said("I keep bees"), remember=True)

    client.threads.pop("s", "t")

    assert client.stats("s").memories == 0


@pytest.mark.parametrize(
    ("route", "sign"), [("threads/t/snapshot", '"remember":true'), ("export/threads/t", '"memory":{')]
)
def test_a_copy_of_a_thread_has_its_newest_memory(client, http, store, route, sign):
    store.lag(Prefix.MEMORY)
    client.threads.append("s", "t", said("I keep bees"), remember=True)

    assert sign in http.get(f"/v1/spaces/s/{route}").text


def test_a_popped_message_takes_its_new_summary_along(backend, client, http, store):
    client.threads.append("s", "t", said("I keep bees"))
    store.lag(Prefix.LOG_ENTRY, reads=1)
    http.put("/v1/spaces/s/threads/t/summary", json={"text": "Keeps bees", "last_seq": 1}).raise_for_status()

    client.threads.pop("s", "t")
    client.threads.append("s", "t", said("I keep hens"))

    assert http.get("/v1/spaces/s/threads/t/summary").status_code == 404


def test_a_deleted_block_takes_its_newest_version_along(backend, client, store):
    store.lag(Prefix.BLOCK_VERSION)
    client.blocks.put("s", "b", "Keeps bees")

    client.blocks.delete("s", "b")

    assert [item.body for item in store.real.scan(backend.scope("s").partition(Prefix.BLOCK_VERSION))] == [b"1"]


def test_the_versions_of_a_block_that_was_just_deleted_do_not_come_back(client, store):
    client.blocks.put("s", "b", "first")
    client.blocks.put("s", "b", "second")
    store.lag(Prefix.BLOCK_VERSION, only=Put)
    client.blocks.delete("s", "b")

    assert client.blocks.put("s", "b", "third").version == 3


@pytest.mark.parametrize("late", [Prefix.MEMORY, Prefix.BLOCK])
def test_a_retry_answers_with_what_its_first_attempt_is_committing(client, store, late):
    client.add("s", notes("m"))
    client.blocks.put("s", "b", "old")

    def change():
        if late == Prefix.MEMORY:
            return client.update("s", "m", content="new", idempotency_key="k")
        return client.blocks.put("s", "b", "new", idempotency_key="k")

    store.lag(late)

    assert [change().content for _ in range(2)] == ["new", "new"]
