import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import numpy as np
import pytest

import memline
from memline.local.transport import InProcessTransport
from tests.support.servers import serving_app
from tests.support.shorthand import ids, notes, numbered


class LosesAnswers(InProcessTransport):
    """Carries out every request, and loses every other answer."""

    sent = 0

    def handle_request(self, request):
        response = super().handle_request(request)
        self.sent += 1
        if self.sent % 2:
            raise httpx.ReadTimeout("lost", request=request)
        return response


def test_a_lost_answer_is_retried_and_acts_once(embedded):
    client = memline.Client("http://test", embedded.key(), transport=LosesAnswers(embedded.app))

    (name,) = client.add("s", "no id").ids
    assert client.update("s", name, content="new", expected_version=1).version == 2
    client.submit("add", "s", memories=[{"content": "queued"}])
    embedded.settle()

    assert client.forget("s", name).forgotten == client.stats("s").memories == 1


@pytest.mark.parametrize(
    ("response", "kind", "attempts"),
    [
        (httpx.Response(503, json={"detail": "busy", "code": "unavailable"}), memline.UnavailableError, 2),
        (httpx.Response(429, json={"message": "Too Many Requests"}), memline.ThrottledError, 2),
        (httpx.Response(502, text="<html>"), memline.UnavailableError, 2),
        (httpx.Response(500, json=[]), memline.MemlineError, 1),
        (httpx.Response(409, json={"detail": "no"}), memline.ConflictError, 1),
        (httpx.Response(200, text="<html>"), memline.MemlineError, 1),
    ],
)
def test_failures_are_typed_and_only_passing_ones_are_retried(response, kind, attempts):
    sent = []
    transport = httpx.MockTransport(lambda request: sent.append(request) or response)

    with pytest.raises(memline.MemlineError) as raised:
        memline.Client("http://test", "key", transport=transport, retries=1).query("s", "text")

    assert (raised.type, len(sent)) == (kind, attempts)


def test_a_server_that_is_not_there_is_an_error():
    with pytest.raises(memline.UnavailableError, match=r"127\.0\.0\.1:1"):
        memline.Client("http://127.0.0.1:1", "key", retries=0).stats("s")


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"content": ""}, "content"),
        ({"content": "x", "metadata": {"at": datetime.now(UTC)}}, "metadata.at"),
        ({"id": "m0000", "content": "x"}, "id"),
    ],
)
def test_one_bad_memory_stops_a_large_add_before_anything_is_sent(embedded, bad, field):
    client = embedded.client()

    with pytest.raises(memline.InvalidInputError) as raised:
        client.add("s", [*numbered(150), bad])

    assert (raised.value.field, client.stats("s").memories) == (f"memories[150].{field}", 0)


def test_batches_are_split_by_size_and_take_python_values(embedded):
    client, when = embedded.client(), datetime(2025, 1, 2, 3, 4, tzinfo=UTC)

    client.add("large", ("x" * 500_000 for _ in range(10)))
    client.add("own", memline.NewMemory(content="x", vector=np.array([1, 2], np.float32), occurred_at=when))

    assert client.stats("large").memories == 10
    assert client.query("own", vector=(1, 2)).hits[0].occurred_at == when


def test_the_two_clients_have_the_same_methods():
    def methods(kind):
        found = inspect.getmembers(kind, inspect.ismethod)
        return {name: inspect.signature(method).parameters for name, method in found if name[0] != "_"}

    blocking, awaited = memline.Client("http://test", "key"), memline.AsyncClient("http://test", "key")

    for one, other in ((blocking, awaited), (blocking.threads, awaited.threads), (blocking.files, awaited.files)):
        assert methods(one) == methods(other) != {}
    assert all(hasattr(memline, name) for name in memline.__all__)


def test_the_async_client_works_over_http_from_several_event_loops(embedded):
    async def listed():
        return [memory.id async for memory in client.list("s", order="id")]

    async def add_at_once():
        await asyncio.gather(*(client.add("s", note) for note in numbered(120)))

    with serving_app(embedded.app) as url:
        client = memline.connect_async(url, api_key=embedded.key())
        asyncio.run(add_at_once())

        assert asyncio.run(listed()) == [note["id"] for note in numbered(120)]
        with pytest.raises(memline.NotFoundError):
            asyncio.run(client.update("s", "absent", content="x"))


def test_the_async_client_opens_a_folder(tmp_path):
    async def scenario():
        async with memline.connect_async(tmp_path, embedder="hashing") as client:
            await client.add("s", notes("m1"))
            return ids(await client.query("s", "note")), (await client.erase("s", wait=30)).result["memories"]

    assert asyncio.run(scenario()) == (["m1"], 1)


def test_a_server_turns_away_what_is_too_large_or_too_much(embedded):
    entered, release = threading.Event(), threading.Event()

    def stall(_):
        entered.set()
        release.wait(60)

    embedded.embedder.before_embed = stall
    with serving_app(embedded.app, threads=1, waiting=0) as url, ThreadPoolExecutor(1) as pool:
        client = memline.Client(url, embedded.key(), retries=0)
        client.add("s", "text")
        assert httpx.post(f"{url}/v1/events", content=b" " * 5_000_000).json()["limit"] == 4 * 2**20
        slow = pool.submit(client.query, "s", "text")
        assert entered.wait(60)

        with pytest.raises(memline.ThrottledError):
            client.stats("s")

        release.set()
        assert slow.result().hits


def test_likely_slips_are_refused_and_a_filter_takes_a_datetime(embedded, tmp_path):
    client = embedded.client()
    client.add("s", notes("m1"))

    with pytest.raises(memline.InvalidInputError, match="filter="):
        client.forget("s", {"metadata.private": True})
    with pytest.raises(memline.ConfigurationError, match="http://"):
        memline.connect(tmp_path / "127.0.0.1:8420", api_key="key")

    assert ids(client.list("s", filter={"created_at": {"$lt": datetime.now(UTC)}})) == ["m1"]


def test_a_later_batch_that_fails_names_its_memory_and_what_was_stored(embedded):
    with pytest.raises(memline.InvalidInputError) as raised:
        embedded.client().add("s", [*numbered(149), {"content": "x", "vector": [1, 2]}])

    assert (raised.value.field, raised.value.details["stored"]) == ("memories[149].vector", 100)


def test_a_client_says_where_it_is_connected_and_shows_no_credentials(tmp_path):
    with (
        memline.connect(tmp_path / "a/../data", tenant="acme", embedder="hashing") as folder,
        memline.connect("http://noor:secret@127.0.0.1:1/stage/", api_key="ml_key") as server,
    ):
        assert (folder.location, folder.tenant) == (str(tmp_path.resolve() / "data"), "acme")
        assert (server.location, server.tenant) == ("http://127.0.0.1:1/stage", None)
