"""doctor, reindex, backup, and the commands for what has failed, on a folder."""

import json
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest
from click.testing import CliRunner

import memline
from memline.api.app import create_app
from memline.cli import memline as command
from memline.domain.errors import ConfigurationError
from memline.domain.time import MINUTE, Clock
from memline.local.transport import InProcessTransport
from memline.ports.index import Change
from memline.service.storage.memories import load_records
from memline.service.storage.spaces import find_space
from tests.support.backends import EmbeddedBackend
from tests.support.servers import scripted_server
from tests.support.shorthand import ids, notes


@pytest.fixture
def folder(tmp_path):
    memline.connect(tmp_path / "data", embedder="hashing").close()
    with EmbeddedBackend(tmp_path / "data") as backend:
        backend.tenant = "default"
        yield backend


@pytest.fixture
def run(folder):
    def run(*arguments, status=0, **environment):
        arguments = [*map(str, arguments), "--data", str(folder.path), "--json"]
        done = CliRunner().invoke(command, arguments, env=environment, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout)

    return run


def problems(report):
    return {finding["check"]: finding["detail"] for finding in report["findings"] if not finding["ok"]}


def test_doctor_names_each_thing_that_is_wrong(folder, run):
    client = folder.client()
    client.add("fine", notes("a"))
    folder.settle()
    assert problems(run("doctor")) == {}

    folder.embedder.refuses = "odd"
    client.add("failing", notes("odd"))
    folder.send("not JSON")
    folder.settle()
    an_hour_ago = replace(folder.ports, clock=Clock(lambda: folder.clock.now() - 60 * MINUTE))
    memline.Client("http://test", folder.key(), transport=InProcessTransport(create_app(an_hour_ago))).add("stuck", "a")
    found = problems(run("doctor", status=1, MEMLINE_EMBEDDER="hashing?width=8"))

    assert found.keys() == {"embedder", "pending", "failures", "dead letters"}
    assert "(8 wide)" in found["embedder"]
    assert ("default/stuck" in found["pending"], "default/failing" in found["failures"]) == (True, True)


def test_reindex_mends_what_doctor_finds_and_needs_no_embedder(folder, run):
    folder.client().add("s", notes("a", "b"))
    folder.settle()
    space = find_space(folder.store, folder.tenant, "s")
    (lost,) = load_records(folder.store, space.scope, [space.scope.ref("a")])
    folder.index.apply([Change(space.index_partition, lost.ref, lost.sequence_number)])
    assert problems(run("doctor", status=1)).keys() == {"index"}

    assert run("reindex", MEMLINE_EMBEDDER="not one") == {"memories": 2}

    assert problems(run("doctor")) == {}


def test_reembed_changes_a_folder_that_another_client_has_open(tmp_path):
    def reembed(*arguments):
        done = CliRunner().invoke(command, ["reembed", *arguments, "--data", str(tmp_path)], catch_exceptions=False)
        return done.stdout

    with memline.connect(tmp_path, embedder="hashing") as client:
        client.add("s", notes("a", "b"), wait=True)
        client.add("own", {"content": "x", "vector": [1, 0]})

        assert reembed("hashing?width=64").splitlines() == [
            "Embedded 2 memories with hashing-64.",
            "Left alone, because their callers supply the vectors: default/own.",
        ]
        give_up = time.monotonic() + 30
        while client.embed("a").embedder != "hashing-64" and time.monotonic() < give_up:
            time.sleep(0.05)
        found = client.query("s", "note", include_vectors=True)
        assert ([len(hit.vector) for hit in found.hits], found.degraded) == ([64, 64], [])

    with pytest.raises(ConfigurationError, match=r"has the embedder hashing-64.*memline reembed"):
        memline.connect(tmp_path, embedder="hashing")
    assert reembed("hashing?width=8", "--no-wait").startswith("2 memories will be embedded with hashing-8.")
    assert json.loads(reembed("--json")) == {
        "embedder": "hashing-8",
        "done": True,
        "memories": 2,
        "failed": 0,
        "left_alone": ["default/own"],
    }


@pytest.mark.slow
def test_doctor_names_the_setting_for_a_space_that_the_model_cannot_read(tmp_path):
    def run(*arguments):
        return json.loads(CliRunner().invoke(command, [*arguments, "--data", str(tmp_path), "--json"]).stdout)

    with memline.connect(tmp_path) as client:
        client.add("chinese", [{"id": "pet", "content": "我养了一只小猫"}, "房租周五到期", "Likes tea"], wait=True)
        client.add("english", ["Café at noon", "ok 👍", "Likes tea", "Owns a bicycle", "Has a cat", "谢谢"], wait=True)
    (problem,) = problems(run("doctor")).values()
    assert "in default/chinese; `memline reembed multilingual`" in problem

    assert run("reembed", "multilingual")["memories"] == 9

    assert problems(run("doctor")) == {}
    with memline.connect(tmp_path) as client:
        assert ids(client.query("chinese", "Which animal lives here?"))[0] == "pet"


def test_reindex_needs_no_embedder_for_a_sentence_that_is_no_statement(tmp_path):
    with memline.connect(tmp_path) as client:
        client.add("s", ["Rent is due", "Hello there. I like the sound of that."], wait=True)

    done = CliRunner().invoke(command, ["reindex", "--data", str(tmp_path), "--json"], catch_exceptions=False)

    assert json.loads(done.stdout) == {"memories": 2}


def test_doctor_finds_a_damaged_file(folder, run):
    folder.client().add("s", notes("a"))
    with folder.folder.database.connection() as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with closing(sqlite3.connect(folder.path / "memline.db")) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'messages_order'").fetchone()
    with (folder.path / "memline.db").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)

    assert "file" in problems(run("doctor", status=1))


@pytest.mark.parametrize(
    "arguments", [["doctor"], ["reindex"], ["backup", "--output", "copy"], ["dead-letters", "list"]]
)
def test_a_folder_without_data_is_not_taken_for_a_healthy_one(tmp_path, arguments):
    with pytest.raises(ConfigurationError, match="there is no data folder"):
        CliRunner().invoke(command, [*arguments, "--data", str(tmp_path)], catch_exceptions=False)

    assert list(tmp_path.iterdir()) == []
    assert "--stack" in CliRunner().invoke(command, arguments, env={"MEMLINE_URL": "http://127.0.0.1:1"}).stderr


def test_failed_memories_and_events_are_listed_and_retried(folder, run):
    client = folder.client()
    folder.embedder.refuses = "odd"
    client.add("s", notes("odd", "even"))
    folder.settle()
    folder.embedder.down = True
    event_id = client.submit("forget", "s", similar_to={"text": "a note about even", "min_similarity": 0.99})
    folder.settle()

    assert [(row["kind"], row["id"]) for row in run("failed", "list")["failed"]] == [
        ("memory", "odd"),
        ("event", event_id),
    ]
    assert run("failed", "retry") == {"memories": 1, "events": 1}
    folder.embedder.down, folder.embedder.refuses = False, None
    folder.settle()
    assert (run("failed", "list")["failed"], ids(client.list("s"))) == ([], ["odd"])


def test_dead_letters_are_listed_retried_and_discarded(folder, run):
    folder.bury(json.dumps({"tenant": "default", "space": "s", "type": "add", "memories": notes("a")}))
    folder.send("quartz-5531")
    folder.settle()

    assert [letter["space"] for letter in run("dead-letters", "list")["dead_letters"]] == ["s", None]
    assert run("dead-letters", "retry") == {"retried": 1, "invalid": 1}
    assert run("dead-letters", "discard", "--yes") == {"discarded": 1}
    folder.settle()
    assert (ids(folder.client().list("s")), folder.dead_letters()) == (["a"], [])


def test_a_backup_made_during_writes_is_one_moment_and_holds_nothing_forgotten(folder, run, tmp_path):
    client, stopping = folder.client(), threading.Event()
    client.files.put("s", "ballast", bytes(20_000_000))
    client.add("s", {"id": "secret", "content": "quartz-5531"})
    client.forget("s", "secret")
    client.add("s", notes("0-a", "0-b"))

    def write_pairs():
        number = 0
        while not stopping.is_set():
            number += 1
            client.add("s", notes(f"{number}-a", f"{number}-b"))

    writer = threading.Thread(target=write_pairs)
    writer.start()
    try:
        run("backup", "--output", tmp_path / "copy")
    finally:
        stopping.set()
        writer.join()

    assert b"quartz-5531" not in (tmp_path / "copy/memline.db").read_bytes()
    with memline.connect(tmp_path / "copy") as copy:
        found = ids(copy.list("s"))
        assert found == [f"{number}-{half}" for number in range(max(len(found) // 2, 1)) for half in "ab"]
        assert copy.files.get("s", "ballast") == bytes(20_000_000)
    with pytest.raises(ConfigurationError, match="exists already"):
        run("backup", "--output", tmp_path / "copy")


def test_a_mistyped_remote_embedder_does_not_claim_a_new_folder(tmp_path):
    def answer(path, headers, body):
        return (200, {"data": [{"index": 0, "embedding": [1, 0]}]}) if body["model"] == "right" else (404, {})

    with scripted_server(answer) as url:
        with pytest.raises(ConfigurationError, match="does not work"):
            memline.connect(tmp_path, embedder=f"openai:rihgt?width=2&url={url}")

        with memline.connect(tmp_path, embedder=f"openai:right?width=2&url={url}") as client:
            assert client.add("s", "tea", wait=True).indexed
