"""`memline.connect` on a folder."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

import memline
from tests.support.backends import EmbeddedBackend
from tests.support.shorthand import ids, notes


def python(code, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-c", f"import memline, sys\n{code}", *map(str, arguments)], text=True, **options
    )


def test_the_real_model_finds_by_meaning(tmp_path):
    with memline.connect(tmp_path) as client:
        assert client.add(
            "s", ["I adopted a kitten", "The rent is due on Friday", "My bicycle is red"], wait=True
        ).indexed

        assert client.query("s", "Which pets live here?", k=1).hits[0].content == "I adopted a kitten"


def test_the_next_opener_resumes_what_is_pending(tmp_path):
    with EmbeddedBackend(tmp_path) as stopped:
        stopped.client().add("s", notes("a"))
        event = stopped.client().submit("add", "s", memories=notes("b"))

    with memline.connect(tmp_path, tenant=stopped.tenant, embedder="hashing") as client:
        assert client.event(event, wait=30).status == "done"
        assert client.add("s", notes("c"), wait=True).indexed
        assert vars(client.stats("s")) == {"memories": 3, "pending": 0, "failed": 0}


def test_a_folder_remembers_its_embedder_and_refuses_others_by_name(tmp_path):
    memline.connect(tmp_path, embedder="hashing?width=384").close()

    for other, name in (("hashing?width=12", "hashing-12"), ("default", "all-MiniLM-L6-v2")):
        with pytest.raises(memline.ConfigurationError, match=f"hashing-384.*{name}"):
            memline.connect(tmp_path, embedder=other)
    with memline.connect(tmp_path) as client:
        client.add("s", "text")
        assert client.spaces()[0].embedder == "hashing-384"


def test_a_newer_foreign_or_damaged_folder_is_refused(tmp_path):
    memline.connect(tmp_path / "newer", embedder="hashing").close()
    for name in ("foreign", "damaged"):
        (tmp_path / name).mkdir()
    for name, statement in (("newer", "PRAGMA user_version = 99"), ("foreign", "CREATE TABLE theirs (x)")):
        with closing(sqlite3.connect(tmp_path / name / "memline.db")) as connection:
            connection.execute(statement)
    (tmp_path / "damaged/memline.db").write_text("not a database, whatever its name says" * 10)
    (tmp_path / "file").touch()

    for name, cause in {
        "newer": "format 99",
        "foreign": "another program",
        "damaged": "not a database",
        "file": "cannot use",
    }.items():
        with pytest.raises(memline.MemlineError, match=cause):
            memline.connect(tmp_path / name)


@pytest.mark.parametrize(("damage", "cause"), [("emptied", "is empty"), ("deleted", "is missing")])
def test_a_folder_that_has_lost_its_file_does_not_open_as_empty(tmp_path, damage, cause):
    with memline.connect(tmp_path, embedder="hashing") as client:
        client.add("s", "text")
    (tmp_path / "memline.db-wal").write_bytes(b"what a crash left")
    (tmp_path / "memline.db").write_bytes(b"") if damage == "emptied" else (tmp_path / "memline.db").unlink()

    with pytest.raises(memline.ConfigurationError, match=f"memline.db {cause}.*restore the folder from a backup"):
        memline.connect(tmp_path)

    assert (tmp_path / "memline.db-wal").read_bytes() == b"what a crash left"


def test_a_closed_client_says_so(tmp_path):
    with memline.connect(tmp_path, embedder="hashing") as client:
        pass

    with pytest.raises(memline.ConfigurationError, match="closed"):
        client.stats("s")


def test_one_process_sees_what_another_does_without_reopening(tmp_path):
    with memline.connect(tmp_path, embedder="hashing") as client:
        client.add("s", notes("m1"), wait=True)
        assert ids(client.query("s", "note")) == ["m1"]

        code = """
client = memline.connect(sys.argv[1])
client.forget("s", "m1")
client.add("s", {"id": "m2", "content": "note"}, wait=True)
"""
        assert python(code, tmp_path).wait() == 0

        assert ids(client.query("s", "note")) == ["m2"]


@pytest.mark.slow
def test_writers_in_two_processes_create_one_folder_and_one_record(tmp_path):
    code = """
from concurrent.futures import ThreadPoolExecutor
client = memline.connect(sys.argv[1], embedder="hashing")
list(ThreadPoolExecutor(8).map(lambda _: client.add("s", {"id": "m1", "content": "x"}, idempotency_key="k"), range(8)))
"""
    assert [process.wait() for process in [python(code, tmp_path) for _ in range(2)]] == [0, 0]

    with memline.connect(tmp_path) as client:
        assert [memory.version for memory in client.list("s")] == [1]


@pytest.mark.slow
def test_a_killed_process_loses_no_acknowledged_write(tmp_path):
    code = """
client = memline.connect(sys.argv[1], embedder="hashing")
for number in range(100_000):
    print(client.add("s", f"note {number}").ids[0], flush=True)
"""
    with python(code, tmp_path, stdout=subprocess.PIPE) as process:
        acknowledged = [process.stdout.readline() for _ in range(300)]
        process.send_signal(signal.SIGKILL)
        acknowledged = [line.strip() for line in [*acknowledged, *process.stdout] if line.endswith("\n")]

    with memline.connect(tmp_path) as client:
        assert ids(client.get("s", acknowledged)) == acknowledged
        give_up = time.monotonic() + 60
        while client.stats("s").pending and time.monotonic() < give_up:
            time.sleep(0.05)
        result = client.query("s", "299", mode="keyword")
        assert (ids(result), result.pending) == ([acknowledged[299]], 0)


def test_local_use_loads_no_aws_library_and_a_bare_import_loads_nothing(tmp_path):
    code = """
assert not {"httpx", "numpy", "pydantic"} & set(sys.modules)
memline.connect(sys.argv[1], embedder="hashing").add("s", "text", wait=True)
assert not {"boto3", "opensearchpy", "onnxruntime", "uvicorn"} & set(sys.modules)
"""
    assert python(code, tmp_path).wait() == 0
