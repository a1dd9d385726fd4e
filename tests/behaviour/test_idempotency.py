from concurrent.futures import ThreadPoolExecutor

import pytest

from memline import ConflictError, UnavailableError
from tests.support.shorthand import ids, notes, numbered


def test_a_repeated_add_acts_once_and_answers_the_same(client):
    first = client.add("s", ["no id", *notes("m1")], idempotency_key="k, with é")

    assert client.add("s", ["no id", *notes("m1")], idempotency_key="k, with é") == first
    assert [memory.version for memory in client.list("s")] == [1, 1]


def test_without_a_key_the_same_text_is_two_memories(http, client):
    for _ in range(2):
        http.post("/v1/spaces/s/memories", json={"memories": [{"content": "again"}]})

    assert client.stats("s").memories == 2


def test_concurrent_repeats_write_one_record_and_another_body_conflicts(backend, client):
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda _: client.add("s", notes("m1"), idempotency_key="k"), range(16)))

    assert {answer.results[0].version for answer in answers} == {client.get("s", "m1")[0].version} == {1}
    for space, memories in (("s", notes("m2")), ("another", notes("m1"))):
        with pytest.raises(ConflictError, match="different request"):
            client.add(space, memories, idempotency_key="k")
    assert backend.client("-other").add("s", notes("m2"), idempotency_key="k").ids == ["m2"]


def test_concurrent_updates_lose_nothing(client):
    client.add("s", notes("m1"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: client.update("s", "m1", metadata={str(n): n}), range(16)))

    (memory,) = client.get("s", "m1")
    assert (memory.version, memory.metadata) == (17, {str(n): n for n in range(16)})


@pytest.mark.parametrize("after", [False, True])
def test_a_retry_completes_a_batch_that_failed_midway(backend, client, after):
    texts = [f"text {number}" for number in range(100)]
    backend.store.fail_commit(2, after=after, touching="m|")
    with pytest.raises(UnavailableError):
        client.add("s", texts, idempotency_key="k")
    assert 0 < client.stats("s").memories < 100

    added = client.add("s", texts, idempotency_key="k")

    assert [(m.id, m.content, m.version) for m in client.list("s")] == list(
        zip(added.ids, texts, [1] * 100, strict=True)
    )


def test_a_resumed_add_does_not_undo_forgets_made_since(backend, client):
    backend.store.fail_commit(2, touching="m|")
    with pytest.raises(UnavailableError):
        client.add("s", numbered(60), idempotency_key="k")
    client.forget("s", ["m0000", "m0059"])

    added = client.add("s", numbered(60), idempotency_key="k")

    assert (added.results[-1].skipped, client.stats("s").memories) == ("stale", 58)


@pytest.mark.parametrize("finished", [False, True])
def test_a_retried_add_does_not_undo_an_erase(backend, client, finished):
    backend.store.fail_commit(3 if finished else 1, after=True, touching="m|")
    with pytest.raises(UnavailableError):
        client.add("s", numbered(60), idempotency_key="k")
    client.erase("s")

    client.add("s", numbered(60), idempotency_key="k")

    assert (list(client.list("s")), client.spaces()) == ([], [])


@pytest.mark.parametrize("selector", [{"ids": ["m1"]}, {"filter": {"id": "m1"}}])
def test_a_repeated_forget_spares_what_was_added_since(client, selector):
    client.add("s", notes("m1"))
    client.forget("s", **selector, idempotency_key="k")
    client.add("s", notes("m1"))

    assert client.forget("s", **selector, idempotency_key="k").forgotten == 1
    assert ids(client.list("s")) == ["m1"]


def test_a_repeated_update_is_no_conflict_with_itself(client):
    client.add("s", notes("m1"))

    answers = [client.update("s", "m1", content="new", expected_version=1, idempotency_key="k") for _ in range(2)]

    assert answers[0] == answers[1]
    assert answers[1].version == 2


def test_a_repeated_erase_spares_what_was_added_since(client):
    first = client.erase("s", idempotency_key="k")
    client.add("s", notes("m1"))

    assert client.erase("s", idempotency_key="k").event_id == first.event_id
    assert ids(client.list("s")) == ["m1"]
