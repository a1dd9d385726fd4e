"""The store port, on SQLite and on two emulators of DynamoDB and S3: each has gaps that the other covers."""

import random
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from infra.stack.template import Deployment
from memline.domain.time import Clock
from memline.ports.store import ABSENT, Check, ContentionError, Delete, Key, Put, get_one
from memline.settings import Settings
from memline.wiring.aws import aws_store
from memline.wiring.embedded import open_store

A, B = Key("t|1", "a"), Key("t|1", "b")
LARGE = bytes(range(256)) * 4000


@pytest.fixture(scope="module")
def moto_endpoint():
    """moto does not isolate concurrent transactions, so its requests take turns."""
    application, lock = DomainDispatcherApplication(create_backend_app), threading.Lock()

    def one_at_a_time(environ, start_response):
        with lock:
            return list(application(environ, start_response))

    server = make_server("127.0.0.1", 0, one_at_a_time, threaded=True)
    threading.Thread(target=server.serve_forever).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture(params=["sqlite", *(pytest.param(name, marks=pytest.mark.aws) for name in ("aws", "moto"))])
def store(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        with open_store(tmp_path) as store:
            yield store
    else:
        monkeypatch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue(f"{request.param}_endpoint"))
        yield aws_store(Settings(Deployment(f"memline-{secrets.token_hex(6)}", "unused").environment), Clock())


def sorts(items):
    return [item.key.sort for item in items]


@pytest.mark.parametrize("body", [b"", b"\x00\xff", LARGE], ids=["empty", "binary", "large"])
def test_an_item_comes_back_with_the_revision_that_its_commit_gave(store, body):
    revisions = store.commit([Put(A, body, ABSENT, scheduled_at=5)])

    assert [(item.body, item.revision, item.scheduled_at) for item in store.get([A, A, B]).values()] == [
        (body, revisions[A], 5)
    ]
    assert [item.body for item in store.scan(A.partition)] == [body]


@pytest.mark.parametrize(
    "stale", [Put(A, b"x", ABSENT), Put(A, b"x", "old"), Delete(A, "old"), Check(A, "old"), Check(A, ABSENT)]
)
def test_one_unmet_condition_stops_the_whole_commit(store, stale):
    store.commit([Put(A, b"kept")])

    with pytest.raises(ContentionError):
        store.commit([Put(B, b"new"), stale])

    assert {key: item.body for key, item in store.get([A, B]).items()} == {A: b"kept"}


def test_a_full_transaction_of_large_items_commits(store):
    keys = [Key("t|1", f"{number:03}") for number in range(100)]

    store.commit([Put(key, LARGE[: 32 * 1024 + number % 2], ABSENT) for number, key in enumerate(keys)])

    assert len(store.get([*keys, *(Key("t|2", key.sort) for key in keys)])) == store.count("t|1") == 100
    assert sorts(store.scan("t|1", page=1000)) == [key.sort for key in keys]


def test_a_scan_drains_its_range_in_code_point_order(store):
    names = sorted(["a", "a\x00", "ab", "B", "b", "é", "\uffff", "𝄞", "10", "9"])
    store.commit([*(Put(Key("t|1", name), b"") for name in names), Put(Key("t|10", "a"), b"")])

    assert sorts(store.scan("t|1", page=3)) == names
    assert sorts(store.scan("t|1", after="a", before="é", page=1)) == ["a\x00", "ab", "b"]
    assert sorts(store.scan("t|1", before="a", descending=True, page=2)) == ["B", "9", "10"]
    assert sorts(store.scan("t|1", after="b", before="b")) == []


def test_due_items_come_oldest_first_and_can_be_left_out_of_a_count(store):
    store.commit(
        [Put(Key("t|1", str(scheduled_at)), b"", scheduled_at=scheduled_at) for scheduled_at in (30, 10, 20, -5)]
        + [Put(A, b"")]
    )

    assert [key.sort for key in store.scheduled_by(20, 10)] == ["-5", "10", "20"]
    assert [key.sort for key in store.scheduled_by(99, 2)] == ["-5", "10"]
    assert (store.count("t|1"), store.count("t|1", exclude_due_by=20), store.count("t|1", at_most=2)) == (5, 2, 2)


def test_a_purge_empties_one_partition_in_steps(store):
    store.commit([*(Put(Key("t|1", str(number)), b"") for number in range(70)), Put(Key("t|10", "a"), b"")])

    assert [store.purge("t|1", 40), store.purge("t|1", 40)] == [40, 30]
    assert (store.count("t|1"), store.count("t|10")) == (0, 1)


def test_concurrent_increments_are_all_counted(store):
    store.commit([Put(A, b"0")])

    def increment():
        item = get_one(store, A)
        number = str(int(item.body) + 1)
        store.commit([Put(A, number.encode(), item.revision), Put(Key("t|2", number), b"", ABSENT)])

    def until_counted(_):
        """Each of the 29 others can get in its way once. No clock decides, as an emulator may be slow."""
        for attempt in range(30):
            with suppress(ContentionError):
                return increment()
            time.sleep(random.uniform(0, 0.05 * attempt))
        pytest.fail("a commit was refused although nobody else had written")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(until_counted, range(30)))

    assert (get_one(store, A).body, store.count("t|2")) == (b"30", 30)
