import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memline import Client, ForbiddenError, NotFoundError, UnauthorizedError
from memline.service.access import revoke_key
from tests.support.servers import serving_app
from tests.support.shorthand import ids, notes


def test_no_tenant_sees_or_changes_another(backend, client):
    other = backend.client("-other")
    client.add("s", notes("m1"))
    event = client.submit("query", "s", text="note")
    backend.settle()

    assert (other.get("s", "m1"), list(other.list("s")), other.query("s", "note").hits, other.spaces()) == ([],) * 4
    assert other.forget("s", "m1").forgotten == other.stats("s").memories == 0
    for call in (
        lambda: other.event(event),
        lambda: other.retry_event(event),
        lambda: other.update("s", "m1", content="x"),
    ):
        with pytest.raises(NotFoundError):
            call()
    other.erase("s")
    backend.settle()
    assert ids(client.query("s", "note")) == ["m1"]


def test_names_that_join_to_the_same_text_are_apart(backend):
    backend.client(":a").add("b:c", notes("m1"))

    assert list(backend.client(":a:b").list("c")) == []


def test_a_body_cannot_name_the_tenant(http):
    answer = http.post("/v1/events", json={"type": "query", "space": "s", "text": "x", "tenant": "other"})

    assert (answer.status_code, answer.json()["field"]) == (422, "tenant")


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Basic abc", "Bearer nonsense", "Bearer {id}", "Bearer {id}_" + "0" * 48]
)
def test_a_request_needs_a_real_key_before_anything_else_is_looked_at(backend, http, header):
    headers = {"Authorization": header.format(id=backend.key()[:15])}

    answer = http.post("/v1/spaces/s/query", content="{broken", headers=headers)

    assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert [http.get(path, headers=headers).status_code for path in ("/health", "/openapi.json")] == [200, 200]


def test_a_key_is_stored_hashed_and_revoked_at_once(backend, http):
    key = http.headers["Authorization"].removeprefix("Bearer ")
    assert http.get("/v1/spaces").status_code == 200
    assert key[16:].encode() not in backend.everything_stored()

    revoke_key(backend.store, backend.clock.now(), key[:15])

    with pytest.raises(UnauthorizedError):
        Client("http://test", key, transport=http._transport).spaces()


def test_a_read_only_key_reads_everything_and_writes_nothing(backend, client):
    client.add("s", notes("m1"))
    queued = client.submit("add", "s", memories=notes("m2"))
    reader = backend.client(read_only=True)
    writes = [
        lambda: reader.add("s", "x"),
        lambda: reader.update("s", "m1", content="x"),
        lambda: reader.forget("s", "m1"),
        lambda: reader.erase("s"),
        lambda: reader.retry_memories("s", "m1"),
        lambda: reader.retry_event(queued),
        lambda: reader.submit("add", "s", memories=[]),
        lambda: reader.submit("forget", "s", ids=["m1"]),
    ]

    for write in writes:
        with pytest.raises(ForbiddenError, match="read-only"):
            write()

    assert ids(reader.query("s", "note")) == ids(reader.list("s")) == ids(reader.get("s", "m1")) == ["m1"]
    assert reader.event(reader.submit("query", "s", text="note")).status == "queued"


def test_a_key_for_named_spaces_sees_no_others(backend, client):
    client.add("mine", notes("m1"))
    client.add("theirs", notes("m2"))
    event = client.submit("query", "theirs", text="note")
    limited = backend.client(spaces=["mine"])

    assert ([space.name for space in limited.spaces()], limited.add("mine", notes("m3")).ids) == (["mine"], ["m3"])
    for call in (
        limited.stats,
        limited.erase,
        lambda s: limited.query(s, "x"),
        lambda s: limited.submit("query", s, text="x"),
    ):
        with pytest.raises(ForbiddenError, match="theirs"):
            call("theirs")
    with pytest.raises(NotFoundError):
        limited.event(event)


def test_overlapping_requests_of_two_tenants_never_mix(backend):
    """Each pair of requests is held inside the service until both are there, and only then reads its own input."""
    meeting = threading.Barrier(2, timeout=30)
    get = backend.store.get

    def get_together(keys):
        keys = list(keys)
        if keys and keys[0].partition.startswith(("k|", "s|")):
            meeting.wait()
        return get(keys)

    def work(tenant):
        with Client(url, backend.key(tenant), retries=0) as client:
            for number in range(15):
                client.add("s", {"content": f"secret of {tenant}", "metadata": {"n": number}})
                assert {hit.content for hit in client.query("s", "secret", k=100).hits} == {f"secret of {tenant}"}
            return [memory.metadata["n"] for memory in client.list("s")]

    backend.store.get = get_together
    with serving_app(backend.app) as url, ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, ["-a", "-b"])) == [list(range(15))] * 2


def test_a_slow_request_stalls_no_other(backend):
    entered, release = threading.Event(), threading.Event()

    def stall(passages):
        if passages == ["slow"]:
            entered.set()
            assert release.wait(60)

    backend.embedder.before_embed = stall
    with serving_app(backend.app) as url, Client(url, backend.key()) as client, ThreadPoolExecutor(1) as pool:
        client.add("s", notes("m1"))
        slow = pool.submit(client.query, "s", "slow")
        assert entered.wait(60)

        client.add("s", notes("m2"))
        assert sorted(ids(client.query("s", "note"))) == ["m1", "m2"]

        assert not slow.done()
        release.set()
        assert len(slow.result().hits) == 2
