import json
from datetime import UTC, datetime

import pytest

from memline import ConflictError, InvalidInputError, NotFoundError, UnavailableError
from tests.support.shorthand import ids, moment, notes, numbered

AWKWARD = {
    "z": 1,
    "a": 1.0,
    "flag": True,
    "nothing": None,
    "": "",
    "id": "not the memory's",
    "_sa_state": [0, False, "0", [], {}, -0.0, 1e-320, 1e308, 2**80, 0.1],
    "nested": {"b": {"a.b": "\x00\uffff 𝄞"}, "$a": 2},
}


def test_a_write_is_stored_before_any_model_or_worker_has_run(backend, client):
    backend.embedder.down = backend.index.down = backend.queue.down = True

    added = client.add("s", {"id": "m1", "content": "Prefers aisle seats"})

    assert added.model_dump() == {"results": [{"id": "m1", "version": 1}], "indexed": False}
    assert backend.client().get("s", "m1")[0].content == "Prefers aisle seats"
    assert vars(client.stats("s")) == {"memories": 1, "pending": 1, "failed": 0}


def test_a_failed_commit_is_not_acknowledged(backend, client):
    backend.store.fail_commit(1, touching="m|")

    with pytest.raises(UnavailableError):
        client.add("s", notes("m1"))

    assert list(client.list("s")) == []


def test_what_goes_in_comes_out(backend, client):
    given = {"id": "a/b c\x00é", "content": " two\r\nlines \x00", "agent_id": "g", "thread_id": "t", "role": "user"}
    given |= {"author": "Ána", "importance": 0.0}
    client.add("s", {**given, "metadata": AWKWARD, "occurred_at": "2024-02-29T12:00:00.000001+02:00"})
    event = client.submit("add", "s", memories=[{"id": "queued", "content": "lines", "metadata": AWKWARD}])
    backend.settle()

    assert client.event(event).status == "done"
    everywhere = [*client.get("s", [given["id"], "queued"]), *client.list("s"), *client.query("s", "lines").hits]
    assert [json.dumps(memory.metadata) for memory in everywhere] == [json.dumps(AWKWARD)] * 6
    assert everywhere[0].model_dump(include=set(given)) == given
    assert everywhere[0].occurred_at == datetime(2024, 2, 29, 10, 0, 0, 1, UTC)


def test_a_memory_needs_only_content(client):
    (memory,) = client.get("s", client.add("s", "Just text").ids)

    assert (memory.metadata, memory.importance, memory.version, memory.author) == ({}, 0.5, 1, None)
    assert memory.created_at == memory.updated_at


def test_a_known_id_is_replaced_whole_and_keeps_its_place(client):
    client.add("s", notes("a", "b", metadata={"old": 1}))
    (first,) = client.get("s", "a")

    assert client.add("s", {"id": "a", "content": "new"}).results[0].version == 2

    a, _ = client.list("s")
    assert (a.id, a.content, a.metadata, a.created_at) == ("a", "new", {}, first.created_at)
    assert a.updated_at > first.updated_at


def test_the_largest_memory_goes_in_and_comes_out(client):
    content, metadata = "é" * (256 * 1024), {"k": "x" * (64 * 1024 - 8)}

    client.add("s", {"id": "x" * 512, "content": content, "metadata": metadata})

    (memory,) = client.list("s", order="id")
    assert (memory.content, memory.metadata) == (content, metadata)


def test_answers_are_paged_to_fit_lambda(client, http):
    memories = [{"id": str(number), "content": "\x01" * 400_000 + " needle"} for number in range(3)]
    for memory in memories:
        client.add("s", memory)

    listed = http.get("/v1/spaces/s/memories")
    got = http.post("/v1/spaces/s/memories/get", json={"ids": ["0", "1", "2"]})
    found = http.post("/v1/spaces/s/query", json={"text": "needle", "mode": "keyword"})

    assert all(len(answer.content) * 4 / 3 < 6_000_000 for answer in (listed, got, found))
    assert (got.json()["remaining"], found.json()["degraded"]) == (["1", "2"], ["answer_size"])
    assert ids(client.list("s")) == ids(client.get("s", ["0", "1", "2"])) == ["0", "1", "2"]


def test_get_keeps_the_order_and_leaves_out_what_is_missing(client):
    client.add("s", notes("a", "b"))

    assert ids(client.get("s", ["b", "nope", "a"])) == ["b", "a"]
    assert client.get("elsewhere", "a") == []


@pytest.mark.parametrize("order", ["created_at", "-created_at", "id", "-id"])
def test_pages_cover_a_space_in_order(client, order):
    arrival = ["b", "10", "9", "é", "a\x00b", "B", "a", "𝄞", "\uffff", "c"]
    client.add("s", notes(*arrival[:6]))
    client.add("s", notes(*arrival[6:]))

    pages = [client.page("s", order=order, limit=5)]
    pages.append(client.page("s", order=order, limit=5, cursor=pages[0].next))

    expected = sorted(arrival) if order.endswith("id") else arrival
    assert ids(pages[0].memories + pages[1].memories) == (expected[::-1] if order[0] == "-" else expected)
    assert pages[1].next is None


def test_a_cursor_survives_the_forgetting_of_its_memory(client):
    client.add("s", notes("a", "b", "c"))
    page = client.page("s", limit=1)
    client.forget("s", "a")

    assert ids(client.page("s", cursor=page.next).memories) == ["b", "c"]


def test_the_client_splits_batches_and_follows_pages(client):
    added = client.add("s", numbered(230))

    assert added.ids == ids(client.list("s")) == ids(client.get("s", added.ids)) == [m["id"] for m in numbered(230)]
    assert ids(client.list("s", filter={"id": {"$gt": "m0227"}})) == ["m0228", "m0229"]


def test_order_of_arrival_holds_when_the_clock_stands_still_or_goes_back(backend, client):
    backend.clock.frozen_at = backend.clock.now()
    for number in range(12):
        client.add("s", notes(str(number)))
    backend.clock.advance(-3600)
    client.add("s", notes("12"))

    assert ids(client.list("s")) == [str(number) for number in range(13)]


def test_an_update_is_a_patch(backend, client):
    client.add("s", {"id": "m1", "content": "old words", "metadata": {"bin": 7, "gone": 1, "deep": {"a": 1}}})
    backend.settle()
    (before,) = client.get("s", "m1")

    after = client.update("s", "m1", content="new text", expected_version=1)
    assert (after.metadata, after.created_at, after.version) == (before.metadata, before.created_at, 2)
    with pytest.raises(ConflictError) as conflict:
        client.update("s", "m1", content="lost", expected_version=1)
    assert conflict.value.details == {"current_version": 2}

    merged = client.update("s", "m1", metadata={"deep": {"b": 2}, "null": None}, unset=["gone"], importance=1)
    assert (merged.metadata, merged.importance) == ({"bin": 7, "deep": {"b": 2}, "null": None}, 1)
    assert (ids(client.query("s", "new", mode="keyword")), ids(client.query("s", "old", mode="keyword"))) == (
        ["m1"],
        [],
    )


def test_a_change_of_metadata_costs_no_embedding(backend, client):
    client.add("s", notes("m1"))
    backend.settle()

    client.update("s", "m1", metadata={"seen": True})
    backend.settle()

    assert backend.embedder.embedded == ["a note about m1"]
    assert ids(client.query("s", "note", mode="vector", filter={"metadata.seen": True})) == ["m1"]


def test_an_update_cannot_create_or_overgrow_a_memory(client):
    client.add("s", notes("m1", metadata={"a": "x" * 40_000}))

    with pytest.raises(NotFoundError):
        client.update("s", "absent", content="text")
    with pytest.raises(InvalidInputError, match=r"metadata: once merged.*65,536"):
        client.update("s", "m1", metadata={"b": "x" * 40_000})


def test_an_expired_memory_is_gone_at_once_and_removed_by_the_sweeper(backend, client):
    client.add("s", [*notes("brief-7731", expires_at=moment(backend, 60)), *notes("lasting")])
    backend.settle()
    assert client.stats("s").memories == 2

    backend.clock.advance(61)
    assert ids(client.list("s")) == ids(client.query("s", "note")) == ["lasting"]
    assert (client.get("s", "brief-7731"), client.stats("s").memories) == ([], 1)

    backend.sweep_after(61)
    backend.store.tidy(backend.clock.now())
    assert backend.indexed(backend.scope("s")) == 1
    assert b"brief-7731" not in backend.everything_stored()


def test_replacing_a_memory_replaces_its_expiry(backend, client):
    client.add("s", notes("m1", expires_at=moment(backend, 60)))
    client.add("s", notes("m1"))

    backend.sweep_after(120)

    assert (ids(client.list("s")), client.stats("s").memories) == (["m1"], 1)


def test_spaces_are_listed_by_name_and_case_matters(client, http):
    for name in ("b", "a@x.io", "B", "u:1+2=~"):
        client.add(name, f"in {name}")
    client.query("never-written", "text")

    assert [(space.name, space.embedder, space.width) for space in client.spaces()] == [
        (name, "hashing-384", 384) for name in ("B", "a@x.io", "b", "u:1+2=~")
    ]
    first = http.get("/v1/spaces", params={"limit": 3}).json()
    assert http.get("/v1/spaces", params={"cursor": first["next"]}).json()["spaces"][0]["name"] == "u:1+2=~"
    assert http.get("/v1/spaces/u%3A1%2B2%3D~").json() == {"memories": 1, "pending": 1, "failed": 0}


def test_wait_returns_once_the_index_shows_the_write(backend, client):
    with backend.workers_running():
        assert client.add("s", notes("m1"), wait=True).indexed
        assert (client.stats("s").pending, backend.indexed(backend.scope("s"))) == (0, 1)
        backend.embedder.refuses = "m2"
        assert not client.add("s", notes("m2"), wait=True).indexed


@pytest.mark.parametrize("indexed", [False, True])
def test_a_near_duplicate_is_skipped_on_request(backend, client, indexed):
    client.add("s", {"id": "tea", "content": "Drinks green tea every morning"})
    if indexed:
        backend.settle()
    texts = ["drinks green tea, every morning!", "Owns a red bicycle", "owns a RED bicycle"]

    tea, bicycle, again = client.add("s", texts, skip_similar=0.95).results

    assert (tea.id, tea.skipped, bicycle.skipped, again.id, again.skipped) == (
        "tea",
        "duplicate",
        None,
        bicycle.id,
        "duplicate",
    )
    assert client.stats("s").memories == 2
    assert client.add("s", {"id": "tea", "content": texts[0]}, skip_similar=0.95).results[0].version == 2


def test_a_long_text_with_one_new_passage_is_no_duplicate(client):
    known = "The harbour was quiet that morning. " * 200
    client.add("s", known)

    assert client.add("s", known + "Zebras migrate in July. " * 200, skip_similar=0.9).results[0].skipped is None
    assert client.add("s", known, skip_similar=0.9).results[0].skipped == "duplicate"


def test_the_duplicate_check_does_not_guess_during_an_outage(backend, client):
    client.add("s", "text")
    backend.embedder.down = True

    with pytest.raises(UnavailableError):
        client.add("s", "text", skip_similar=0.9)

    assert client.stats("s").memories == 1


def test_a_memory_is_no_duplicate_of_one_that_expires_sooner(backend, client):
    client.add("s", {"content": "green tea", "expires_at": moment(backend, 60)})

    assert client.add("s", "green tea", skip_similar=0.9).results[0].skipped is None
