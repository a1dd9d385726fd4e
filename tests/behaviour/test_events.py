import json
import time

import pytest

from memline import ConflictError, NotFoundError, TooLargeError, UnavailableError
from memline.ports.queue import MAX_DELIVERIES, QueueMessage
from memline.service.dispatch.consume import consume_event
from tests.support.shorthand import ids, moment, notes, numbered


def add(name, event_id=None, **envelope):
    return {"type": "add", "event_id": event_id or f"add-{name}", "memories": notes(name), **envelope}


def test_events_run_in_order_and_each_has_a_status_and_a_result(backend, client):
    events = [
        client.submit("add", "s", memories=notes("a", "b")),
        client.submit("forget", "s", ids=["a"]),
        client.submit("query", "s", text="note", include_vectors=True),
    ]
    assert [client.event(event).status for event in events] == ["queued"] * 3

    backend.run_events()

    added, forgotten, found = (client.event(event) for event in events)
    assert (added.status, added.error, added.result["results"][1]) == ("done", None, {"id": "b", "version": 1})
    assert forgotten.result == {"forgotten": 1, "next": None}
    assert found.result == client.query("s", "note", include_vectors=True).model_dump(mode="json")


def test_a_queued_forget_drains_every_page(backend, client):
    client.add("s", numbered(500))
    event = client.submit("forget", "s", filter={"importance": 0.5})

    backend.run_events()

    assert (client.event(event).result, client.stats("s").memories) == ({"forgotten": 500, "next": None}, 0)


def test_an_event_id_acts_once_by_any_route(backend, client):
    for _ in range(2):
        client.submit("add", "s", event_id="e1", memories=[{"content": "no id"}])
        backend.send({"memories": [{"content": "no id"}], "event_id": "e1", "type": "add"})
        backend.run_events()

    assert [memory.version for memory in client.list("s")] == [1]
    with pytest.raises(ConflictError):
        client.submit("add", "s", event_id="e1", memories=[{"content": "another body"}])


def test_an_idempotency_key_stands_in_for_an_event_id(http):
    body = {"type": "add", "space": "s", "memories": notes("m1")}

    answers = [http.post("/v1/events", json=body, headers={"Idempotency-Key": "k"}) for _ in range(2)]

    assert answers[0].status_code == 202
    assert answers[0].json() == answers[1].json()


def test_a_submit_that_missed_the_queue_is_an_error_and_can_be_repeated(backend, client):
    backend.queue.down = True
    with pytest.raises(UnavailableError):
        client.submit("add", "s", event_id="e1", memories=notes("m1"))
    backend.queue.down = False

    client.submit("add", "s", event_id="e1", memories=notes("m1"))
    backend.run_events()

    assert ids(client.list("s")) == ["m1"]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("commit", [1, 2, 3])
def test_a_worker_that_dies_at_any_commit_leaves_one_record(backend, client, commit, after):
    backend.send({"type": "add", "event_id": "e1", "memories": [{"content": "no id"}]})
    backend.store.fail_commit(commit, after=after, touching="e|", error=RuntimeError("killed"))

    backend.run_events()

    (memory,) = client.list("s")
    assert client.event("e1").result["results"] == [{"id": memory.id, "version": 1}]


def test_a_failure_holds_back_only_its_own_space(backend, client):
    backend.send(add("m1"), "g1")
    backend.send({"type": "forget", "event_id": "forget", "ids": ["m1"]}, "g1")
    backend.send(add("m2"), "g2")
    backend.store.fail_commit(1, touching=backend.scope("g1").partition("m"))

    backend.step_events()
    assert (client.event("add-m2").status, client.event("add-m1").status) == ("done", "queued")
    with pytest.raises(NotFoundError):
        client.event("forget")

    backend.run_events()
    assert (client.event("forget").result["forgotten"], list(client.list("g1"))) == (1, [])


@pytest.mark.parametrize("remove", ["forget", "erase"])
def test_a_late_add_cannot_bring_a_memory_back(backend, client, remove):
    backend.send(add("m1"))
    client.forget("s", "m1") if remove == "forget" else client.erase("s")

    for _ in range(2):
        backend.run_events()
        backend.send(add("m1"))
    assert (list(client.list("s")), client.event("add-m1").result["results"][0]["skipped"]) == ([], "stale")

    time.sleep(0.002)  # The broker's clock counts milliseconds.
    backend.send(add("m1", "afterwards"))
    backend.run_events()
    assert ids(client.list("s")) == ["m1"]


def test_events_are_judged_by_when_they_were_sent(backend, client):
    early = moment(backend, -60)
    client.add("s", {"id": "m1", "content": "newer"})

    client.submit("add", "s", memories=notes("m1", "m2"), sent_at=early)
    client.submit("forget", "s", ids=["m1"], sent_at=early)
    client.submit("forget", "s", filter={"content": "newer"}, sent_at=early)
    backend.run_events()

    m2, m1 = client.list("s")
    assert (m1.content, m2.created_at.isoformat()) == ("newer", early)


def test_a_forget_from_before_an_erase_spares_what_came_after(backend, client):
    client.submit("forget", "s", filter={"importance": 0.5})
    client.erase("s")
    client.add("s", notes("m1"))

    backend.run_events()

    assert ids(client.list("s")) == ["m1"]


def test_a_time_in_the_future_cannot_shield_a_memory(backend, client):
    client.submit("add", "s", memories=notes("m1"), sent_at=moment(backend, 3600))
    client.submit("forget", "s", ids=["m1"])

    backend.run_events()

    assert list(client.list("s")) == []


def test_events_of_one_instant_follow_the_queue(backend, client):
    instant = moment(backend, -1)
    forget = {"type": "forget", "ids": ["a", "b"], "sent_at": instant}
    for message in (add("a", sent_at=instant), forget, add("b", sent_at=instant)):
        backend.send(message)

    backend.run_events()

    assert ids(client.list("s")) == ["b"]


def test_bad_messages_fail_alone_with_a_reason(backend, client):
    bad = {
        "{not json": "not valid JSON",
        "[1]": "must be an object",
        json.dumps({"type": "add", "space": "s", "memories": []}): "tenant: must be",
        json.dumps(
            {"tenant": backend.tenant, "space": "s", "event_id": "odd", "type": "shout"}
        ): "type: must be one of",
        json.dumps(
            {**add("x"), "tenant": backend.tenant, "space": "s", "memories": [{"content": 1}]}
        ): "memories[0].content",
    }
    for body in bad:
        backend.send(body)
    backend.send(add("good"))

    backend.run_events()

    assert ids(client.list("s")) == ["good"]
    letters = dict(backend.dead_letters())
    assert letters.keys() == bad.keys()
    assert all(reason in letters[body] for body, reason in bad.items())
    assert (client.event("odd").status, client.event("add-x").error["field"]) == ("failed", "memories[0].content")

    backend.send(add("x"))
    backend.run_events()
    assert client.event("add-x").status == "done"


def test_a_reused_id_with_another_body_goes_to_the_dead_letters(backend, client):
    backend.send(add("first", "e1"))
    backend.send(add("second", "e1"))

    backend.run_events()

    assert (ids(client.list("s")), client.event("e1").status) == (["first"], "done")
    assert "different request" in backend.dead_letters()[0][1]


def test_an_event_that_its_space_refuses_fails_with_the_field(backend, client):
    client.add("s", "text")
    event = client.submit("add", "s", memories=[{"content": "x", "vector": [1, 2]}])

    backend.run_events()

    assert (client.event(event).status, client.event(event).error["field"]) == ("failed", "memories[0].vector")
    with pytest.raises(ConflictError, match="corrected"):
        client.retry_event(event)


def test_an_event_that_keeps_failing_says_why_and_is_retried_with_its_time(backend, client):
    backend.embedder.down = True
    event = client.submit("add", "s", memories=[{"id": "a", "content": "tea"}, *notes("b")], skip_similar=0.99)
    behind = client.submit("add", "s", memories=[{"id": "c", "content": "behind it"}])
    backend.run_events()
    failed = client.event(event)
    assert (failed.status, failed.error["status"], client.event(behind).status) == ("failed", 503, "done")
    assert "embedder" in failed.error["detail"]

    backend.embedder.down = False
    client.forget("s", "b")
    client.retry_event(event)
    backend.run_events()

    assert (client.event(event).status, client.event(event).error, ids(client.list("s"))) == ("done", None, ["a", "c"])
    assert backend.store.count(backend.scope("s").partition("d")) == 0


def test_an_event_is_limited_in_bytes_and_the_largest_memory_fits(backend, client):
    client.submit("add", "s", memories=[{"id": "m1", "content": "猫" * (512 * 1024 // 3)}])
    with pytest.raises(TooLargeError, match="1,048,576"):
        client.submit("add", "s", memories=[{"content": "x" * 400_000}] * 3)

    backend.run_events()

    assert ids(client.list("s")) == ["m1"]


def test_old_results_are_swept_away(backend, client):
    client.submit("add", "s", memories=notes("m1"))
    backend.settle()

    backend.sweep_after(16 * 24 * 3600)

    assert backend.store.count(backend.scope("s").partition("r")) == 0


def test_a_retried_message_with_no_id_of_its_own_acts_once_and_keeps_its_time(backend, client):
    body = json.dumps(
        {
            "tenant": backend.tenant,
            "space": "s",
            "type": "add",
            "memories": [*notes("m1"), {"content": "tea"}],
            "skip_similar": 1,
        }
    )
    backend.embedder.down = True
    consume_event(backend.ports, QueueMessage("broker-id", body, backend.clock.now(), MAX_DELIVERIES))
    backend.embedder.down = False
    client.forget("s", "m1")

    for _ in range(2):
        client.retry_event("broker-id")
    backend.run_events()

    assert ([memory.content for memory in client.list("s")], client.event("broker-id").status) == (["tea"], "done")
