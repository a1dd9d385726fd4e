import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from memline import InvalidInputError, UnavailableError
from memline.service.storage.keys import Prefix

KEYS = ["/a", "/a/", "/a/b", "/a/b/c", "/a/c", "/ab", "/é/𝄞", "/\U0010ffff/x", "b", "b\x00", "x" * 512]


@pytest.fixture
def files(client):
    return client.files


def test_files_agree_with_a_dictionary_over_seeded_operations(files):
    seeded, model = random.Random(3), {}
    for _ in range(150):
        key, content, action = seeded.choice(KEYS), seeded.randbytes(seeded.randrange(6)), seeded.randrange(10)
        prefix = key[: seeded.randrange(1, 5)]
        under = sorted(name for name in model if name.startswith(prefix))
        if action < 2:
            assert files.put("s", key, content, if_absent=action == 1) == (action == 0 or key not in model)
            model[key] = content if action == 0 else model.get(key, content)
        elif action < 6:
            assert files.append("s", key, content) == len(model.get(key, b""))
            model[key] = model.get(key, b"") + content
        elif action == 6:
            assert files.delete("s", key) == (model.pop(key, None) is not None)
        elif action == 7 and len(prefix) > 2:
            assert files.delete_prefix("s", prefix) == len([model.pop(name) for name in under])
        else:
            assert [(file.key, file.size) for file in files.list("s", prefix)] == [(k, len(model[k])) for k in under]
            earlier = [name for name in reversed(under) if name < key]
            assert [file.key for file in files.list("s", prefix, order="-key", after=key, limit=2)] == earlier[:2]
            assert files.children("s", prefix) == sorted({"".join(k[len(prefix) :].partition("/")[:2]) for k in under})
        start, end = seeded.randrange(8), seeded.choice([None, seeded.randrange(12)])
        assert files.get("s", key, start=start, end=end) == (model[key][start:end] if key in model else None)


@pytest.mark.parametrize("order", ["key", "-key"])
def test_children_come_in_pages(files, http, order):
    for key in KEYS:
        files.put("s", key, b"")
    query, found = {"prefix": "/", "delimiter": "/", "limit": 1, "order": order}, []

    while query.get("cursor", True):
        page = http.get("/v1/spaces/s/files", params=query).json()
        found += page["prefixes"] + [file["key"] for file in page["files"]]
        query["cursor"] = page["next"]

    assert found == sorted(["/a", "/a/", "/ab", "/é/", "/\U0010ffff/"], reverse=order == "-key")


def test_a_file_of_many_megabytes_is_written_all_or_nothing(backend, files):
    large = random.Random(1).randbytes(5_000_000)
    files.put("s", "f", b"old")
    backend.store.fail_commit(1, touching="h|")
    with pytest.raises(UnavailableError):
        files.put("s", "f", large, idempotency_key="k")
    assert files.get("s", "f") == b"old"

    files.put("s", "f", large, idempotency_key="k")
    offsets = [files.append("s", "f", part) for part in (b"|", large, b"end")]

    assert offsets == [5_000_000, 5_000_001, 10_000_001]
    assert files.get("s", "f") == large + b"|" + large + b"end"
    assert files.get("s", "f", start=4_999_998, end=5_000_003) == large[-2:] + b"|" + large[:2]
    files.delete("s", "f")
    for _ in range(2):
        backend.sweep_after(6)
    assert [backend.store.count(backend.scope("s").partition(kind)) for kind in (Prefix.LOG_ENTRY, Prefix.LOG)] == [
        0,
        0,
    ]


def test_concurrent_appends_get_their_own_offsets_and_a_retry_acts_once(files):
    with ThreadPoolExecutor(6) as pool:
        offsets = list(
            pool.map(lambda n: files.append("s", "log", b"%02d" % (n % 15), idempotency_key=str(n % 15)), range(30))
        )

    content = files.get("s", "log")
    assert (len(content), [int(content[at : at + 2]) for at in offsets]) == (30, list(range(15)) * 2)


def test_only_one_of_several_creators_wins(files):
    with ThreadPoolExecutor(6) as pool:
        won = list(pool.map(lambda n: files.put("s", "f", bytes([n]), if_absent=True), range(6)))

    assert (sum(won), files.get("s", "f")) == (1, bytes([won.index(True)]))


def test_a_prefix_delete_drains_and_an_empty_prefix_is_refused(files):
    for number in range(60):
        files.put("s", f"dir/{number}", b"x")
    files.put("s", "dir", b"x")

    with pytest.raises(InvalidInputError, match="prefix"):
        files.delete_prefix("s", "")

    assert (files.delete_prefix("s", "dir/"), [file.key for file in files.list("s")]) == (60, ["dir"])


def test_content_that_is_not_base64_is_refused(http):
    assert http.put("/v1/spaces/s/files", json={"key": "f", "content_base64": "é!"}).json()["field"] == "content_base64"


def test_a_counter_gives_each_number_once(client):
    with ThreadPoolExecutor(6) as pool:
        numbers = list(pool.map(lambda _: client.increment("s", "ids"), range(24)))

    assert sorted(numbers) == list(range(1, 25))
    assert [client.increment("s", "ids", -4, idempotency_key="k") for _ in range(2)] == [20, 20]
    assert (client.counter("s", "ids"), client.counter("s", "other")) == (20, 0)
