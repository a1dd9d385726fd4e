import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from memline import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, UnavailableError
from memline.service.storage.keys import Prefix
from tests.support.shorthand import moment, said, texts

MARKER = "quartz5531"
T = "/v1/spaces/s/threads/t"


@pytest.fixture
def threads(client):
    return client.threads


def remembered(client):
    return [memory.content for memory in client.list("s")]


def test_messages_are_numbered_without_gaps_and_come_back_exactly(backend, threads):
    odd = [{}, {"z": 1, "a": 1.0, "t": True, "n": None, "": "\x00𝄞", "big": 2**80, "parts": [{"type": "hologram"}]}]
    backend.clock.frozen_at = backend.clock.now()

    assert threads.append("s", "t", odd, format="unheard-of").model_dump() == {"first_seq": 1, "last_seq": 2}
    backend.clock.advance(-3600)
    for number in range(10):
        threads.append("s", "t", said(number))

    messages = threads.read("s", "t")
    assert [message.seq for message in messages] == list(range(1, 13))
    assert json.dumps([message.message for message in messages]) == json.dumps(odd + said(*range(10)))


def test_after_and_last_choose_the_range(threads, http):
    threads.append("s", "t", said(1, 2, 3))

    assert texts(threads.read("s", "t", last=2)) == texts(threads.read("s", "t", after=1)) == ["2", "3"]
    assert texts(threads.read("s", "t", last=9)) == ["1", "2", "3"]
    assert threads.read("s", "t", last=0) == threads.read("s", "t", after=7) == threads.read("s", "unknown") == []
    assert http.get(f"{T}/messages?last=-2").json()["field"] == "last"


def test_pages_give_the_whole_thread_as_it_was_or_an_error(threads, http):
    threads.append("s", "t", said(*range(5)))
    threads.append("s", "t", said(*range(5, 250)))
    threads.append("s", "t", said(*range(250, 260)))

    pages = [http.get(f"{T}/messages?limit=7").json()]
    threads.append("s", "t", said("later"))
    while pages[-1]["next"]:
        pages.append(http.get(f"{T}/messages", params={"limit": 7, "cursor": pages[-1]["next"]}).json())

    assert [message["message"] for page in pages for message in page["messages"]] == said(*range(260))
    threads.pop("s", "t")
    assert http.get(f"{T}/messages", params={"cursor": pages[0]["next"]}).json()["code"] == "thread_changed"


def test_threads_whose_names_join_to_the_same_text_are_apart(backend, threads):
    threads.append("a:b", "c", said("x"))
    threads.append("a", "b:c", said("y"))

    threads.delete("a", "b:c")

    assert texts(threads.read("a:b", "c")) == ["x"]
    assert backend.client("-other").threads.read("a:b", "c") == []
    with pytest.raises(ForbiddenError):
        backend.client(read_only=True).threads.pop("a:b", "c")


def test_a_stale_expectation_is_a_conflict_that_gives_the_current_one(threads):
    threads.append("s", "t", said(1, 2), expected_seq=0)
    threads.put_state("s", "t", {"a": 1}, expected_version=0)
    stale = [
        (lambda: threads.append("s", "t", said(3), expected_seq=1), {"current_seq": 2}),
        (lambda: threads.replace("s", "t", said(*range(200)), expected_seq=0), {"current_seq": 2}),
        (lambda: threads.pop("s", "t", expected_seq=3), {"current_seq": 2}),
        (lambda: threads.put_state("s", "t", {}, expected_version=0), {"current_version": 1}),
    ]

    for call, details in stale:
        with pytest.raises(ConflictError) as conflict:
            call()
        assert conflict.value.details == details
    assert (texts(threads.read("s", "t")), threads.get_state("s", "t").state) == (["1", "2"], {"a": 1})


@pytest.mark.parametrize("count", [2, 150])
def test_concurrent_repeats_of_an_append_act_once(threads, count):
    def append(_):
        return threads.append("s", "t", said(*range(count)), expected_seq=0, idempotency_key="k").last_seq

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(append, range(4))) == {count} == {threads.info("s", "t").last_seq}


@pytest.mark.parametrize("write", ["append", "replace"])
@pytest.mark.parametrize("failing", [1, 3, "last"])
def test_a_batch_larger_than_a_transaction_is_all_or_nothing(backend, client, threads, write, failing):
    threads.append("s", "t", said("old"), remember=True)
    backend.store.fail_commit(*[1 if failing == "last" else failing], touching="t|" if failing == "last" else "c|")
    batch = said(*(f"new {number}" for number in range(60)))

    with pytest.raises(UnavailableError):
        getattr(threads, write)("s", "t", batch, remember=True, idempotency_key="k")
    backend.settle()
    assert texts(threads.read("s", "t")) == remembered(client) == ["old"]
    assert client.query("s", "new", mode="keyword").hits == []

    getattr(threads, write)("s", "t", batch, remember=True, idempotency_key="k")
    expected = (["old"] if write == "append" else []) + [message["content"] for message in batch]
    assert texts(threads.read("s", "t")) == remembered(client) == expected
    assert len(client.query("s", "new", mode="keyword", k=100).hits) == 60


def test_a_batch_larger_than_a_request_is_all_or_nothing_too(backend, threads):
    batch = said(*(str(number) * 1_500_000 for number in range(3)), *range(1100))
    threads.append("s", "t", said("old"))
    backend.store.fail_commit(1, touching="t|")

    with pytest.raises(UnavailableError):
        threads.append("s", "t", batch, idempotency_key="k")
    assert threads.info("s", "t").last_seq == 1

    assert threads.append("s", "t", batch, idempotency_key="k").model_dump() == {"first_seq": 2, "last_seq": 1104}
    assert [message.message for message in threads.read("s", "t", after=1)] == batch


def test_an_upload_with_a_gap_is_refused_and_an_abandoned_one_is_cleared(backend, client, http):
    def part(offset, last):
        body = {"messages": said(MARKER), "remember": True, "upload": {"id": "u", "offset": offset, "last": last}}
        return http.put(f"{T}/messages", json=body).json()

    assert part(0, False) == {"first_seq": 1, "last_seq": 1, "staged": True}
    assert part(2, True)["code"] == "upload_conflict"
    assert (client.threads.list("s"), remembered(client)) == ([], [])

    backend.sweep_after(3601)
    backend.store.tidy(backend.clock.now())

    assert MARKER.encode() not in backend.everything_stored()
    assert part(1, True)["code"] == "upload_conflict"


def test_pop_takes_the_last_message_with_its_memory_and_a_retry_takes_no_other(client, threads):
    assert threads.pop("s", "t") is None
    threads.append("s", "t", said("first"), remember=True)
    threads.append("s", "t", said(*range(20)), remember=True)

    popped = [threads.pop("s", "t", idempotency_key="k") for _ in range(2)]
    assert (texts(popped), popped[1].seq, remembered(client)[-1]) == (["19", "19"], 21, "18")
    assert texts([threads.pop("s", "t") for _ in range(19)]) == [str(number) for number in range(18, -1, -1)]

    assert threads.append("s", "t", said("second"), remember=True).first_seq == 2
    assert texts(threads.read("s", "t")) == remembered(client) == ["first", "second"]


def test_replace_keeps_the_state_and_can_empty_a_thread(threads):
    threads.append("s", "t", said(1, 2))
    threads.put_state("s", "t", [1.0, None])

    assert threads.replace("s", "t", []).last_seq == 0

    assert (threads.read("s", "t"), threads.get_state("s", "t").state) == ([], [1.0, None])


def test_a_state_version_never_comes_back(threads):
    assert vars(threads.get_state("s", "t")) == {"state": None, "version": 0}
    assert [threads.put_state("s", "t", None, idempotency_key="k").version for _ in range(2)] == [1, 1]
    threads.delete("s", "t")

    assert threads.get_state("s", "t").version == 0
    assert threads.put_state("s", "t", "x" * 3_000_000, expected_version=0).version == 2
    assert len(threads.get_state("s", "t").state) == 3_000_000


def test_a_remembered_message_is_a_memory_with_its_thread_role_author_and_time(backend, client, threads):
    commits = []
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": {"name": "f"}}]}
    messages = [{"role": "user", "name": "Ana", "content": "I keep bees"}, call]
    threads.append("s", "t", messages, format="mine", remember=True)
    backend.store.after_commit = lambda writes: commits.append({write.key.partition[0] for write in writes})

    threads.append("s", "t", messages, remember=True, occurred_at="2025-05-01")

    (hit,) = client.query("s", "bees").hits
    assert (hit.content, hit.thread_id, hit.role, hit.author) == ("I keep bees", "t", "user", "Ana")
    assert hit.occurred_at.isoformat() == "2025-05-01T00:00:00+00:00"
    assert {Prefix.HEAD, Prefix.LOG_ENTRY, Prefix.MEMORY} <= commits[-1]
    assert (client.forget("s", hit.id).forgotten, len(threads.read("s", "t"))) == (1, 4)


def test_remember_is_refused_where_callers_supply_the_vectors(client, threads):
    client.add("s", {"content": "x", "vector": [1]})

    with pytest.raises(InvalidInputError, match="remember: needs"):
        threads.append("s", "t", said("text"), remember=True)

    assert threads.list("s") == []


@pytest.mark.parametrize("how", ["delete", "replace", "expire", "erase"])
def test_a_long_thread_goes_at_once_from_reads_and_then_from_storage(backend, client, threads, how):
    client.add("s", "kept")
    threads.append("s", "t", said(*[MARKER] * 12, f"{MARKER} " * 9000), remember=True, expires_at=moment(backend, 600))
    threads.append("s", "t", said(*[MARKER] * 210), remember=True)
    threads.pop("s", "t")
    if how != "replace":
        threads.put_state("s", "t", MARKER * 9000)
    client.files.put("s", "f", MARKER.encode() * 9000 if how == "erase" else b"")
    backend.settle()
    (name, *_) = [memory.id for memory in client.list("s", filter={"thread_id": "t"})]

    if how == "erase":
        receipt = client.erase("s").event_id
    else:
        {"delete": lambda: threads.delete("s", "t"), "replace": lambda: threads.replace("s", "t", [])}.get(
            how, lambda: backend.clock.advance(601)
        )()

    assert (threads.read("s", "t"), threads.get_state("s", "t").state, client.get("s", name)) == ([], None, [])
    assert (
        remembered(client)
        == [hit.content for hit in client.query("s", MARKER).hits]
        == ([] if how == "erase" else ["kept"])
    )
    for _ in range(3):
        backend.sweep_after(6)
    backend.store.tidy(backend.clock.now() + 3600_000_000)
    assert MARKER.encode() not in backend.everything_stored()
    assert backend.indexed(backend.scope("s")) == client.stats("s").memories == (how != "erase")
    assert backend.store.count(backend.scope("s").partition(Prefix.LOG)) == 0
    if how == "erase":
        assert {"memories": 223, "threads": 1, "files": 1}.items() <= client.event(receipt).result.items()


def test_an_expired_thread_starts_anew_and_an_expiry_can_be_lifted(backend, threads):
    for name in ("brief", "kept"):
        threads.append("s", name, said("old"), expires_at=moment(backend, 60))
        threads.put_state("s", name, "old")
    threads.set_expiry("s", "kept", None)
    backend.clock.advance(61)
    assert [thread.name for thread in threads.list("s")] == ["kept"]

    threads.append("s", "brief", said("new"), expected_seq=0)
    backend.sweep_after(6)

    assert [texts(threads.read("s", name)) for name in ("brief", "kept")] == [["new"], ["old"]]
    assert [threads.get_state("s", name).state for name in ("brief", "kept")] == [None, "old"]


def test_threads_are_listed_in_pages_and_a_repeated_delete_spares_a_new_thread(client, threads, http):
    for name in "cab":
        threads.append("s", name, said(1))
    threads.append("s", "empty", [])
    first = http.get("/v1/spaces/s/threads?limit=2").json()
    second = http.get("/v1/spaces/s/threads", params={"cursor": first["next"]}).json()
    assert [thread["name"] for thread in first["threads"] + second["threads"]] == ["a", "b", "c"]

    assert (threads.delete("s", "a", idempotency_key="k"), threads.delete("s", "a")) == (True, False)
    with pytest.raises(NotFoundError):
        threads.info("s", "a")
    threads.append("s", "a", said("again"))
    assert threads.delete("s", "a", idempotency_key="k")
    assert (texts(threads.read("s", "a")), [space.name for space in client.spaces()]) == (["again"], ["s"])


@pytest.mark.parametrize(
    ("body", "field", "limit"),
    [
        ({"messages": [{}, {"x": "x" * 3 * 2**20}]}, "messages[1]", 3 * 2**20),
        ({"messages": [{}] * 1001}, "messages", 1000),
        ({"messages": ["text"]}, "messages[0]", None),
        ({"messages": [{"x": float("nan")}]}, "messages[0].x", None),
        ({"messages": [{}], "expected_seq": -1}, "expected_seq", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_by_name_and_changes_nothing(client, http, body, field, limit):
    answer = http.post(f"{T}/messages", content=json.dumps(body))

    assert (answer.status_code, answer.json()["field"], answer.json().get("limit")) == (422, field, limit)
    assert client.spaces() == []
