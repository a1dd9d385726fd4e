"""The command, run as a user would."""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest

import memline
from tests.support.servers import printing_server, url_and_key

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    def run(*arguments, stdin=b"", ok=True, **environment):
        environment = os.environ | {"MEMLINE_DATA": str(tmp_path / "data"), "MEMLINE_EMBEDDER": "hashing"} | environment
        command = [sys.executable, "-m", "memline", *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, cwd=tmp_path, check=False)
        assert (done.returncode == 0) == ok, done.stderr
        return done.stdout.decode() if ok else done.stderr.decode()

    return run


def test_add_query_list_stats_forget_and_erase(run):
    assert run("add", "Likes green tea", "--id", "tea", "--metadata", '{"kind": "drink"}', "--author", "Ana") == "tea\n"
    run("add", "Owns a bicycle", "-", stdin="Piped\r\nfrom Windows é\r\n".encode("utf-16"))

    assert "Ana: Likes green tea" in run("query", "tea", "-k", "1")
    assert json.loads(run("query", "tea", "--json", "--filter", '{"metadata.kind": "none"}'))["hits"] == []
    assert json.loads(run("list", "--json"))["memories"][2]["content"] == "Piped\nfrom Windows é"
    assert "Likes green tea\nWould forget 1 memory." in run("forget", "--filter", '{"author": "Ana"}', "--dry-run")
    assert run("forget", "tea") == "Forgot 1 memory.\n"
    assert run("stats").splitlines()[1].split()[:2] == ["default", "2"]
    assert "with 2 memories" in run("erase", "--space", "default", "--yes")


@pytest.mark.parametrize(("zone", "hours"), [("EAST-14", 14), ("WEST+12", -12)])
def test_today_is_that_of_the_local_time_zone_or_of_as_of(run, zone, hours):
    now = datetime.now(timezone(timedelta(hours=hours)))
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    run("add", "lunch", "--id", "before", "--occurred-at", (midnight - timedelta(hours=3)).isoformat())
    run("add", "lunch", "--id", "early", "--occurred-at", midnight.isoformat())
    run("add", "lunch", "--id", "late", "--occurred-at", (midnight + timedelta(hours=23, minutes=59)).isoformat())

    for options, local in (((), zone), (("--as-of", now.isoformat()), "UTC")):
        hits = json.loads(run("query", "lunch today", "--json", *options, TZ=local))["hits"]
        scores = {hit["id"]: hit["score"] for hit in hits}
        assert scores["early"] == scores["late"] > scores["before"]


def test_recall_and_profile(run):
    run("add", "I live in Oslo.", "--id", "home", "--occurred-at", "2025-03-14")

    assert '2025-03-14: "I live in Oslo."' in run("recall", "Where do I live?")
    assert run("recall", "Who wrote Middlemarch?") == ""
    assert run("recall", "Who wrote Middlemarch?", "--no-gate", "--explain").splitlines()[1].split()[2] == "home"
    assert run("profile").splitlines()[1].split(maxsplit=2) == ["2025-03-14", "home", "I live in Oslo."]


def test_stored_text_cannot_drive_the_terminal(run):
    run("add", "red \x1b[31m\x07 text")

    assert r"red \x1b[31m\x07 text" in run("list")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", " "], "content: must not be empty"),
        (["add", b"caf\xe9"], "surrogate"),
        (["add", "x", "--metadata", "{a: 1}"], "not valid JSON"),
        (["add", "x", "--space", "a b"], "space: must be"),
        (["add", "x", "--embedder", "bert"], "the embedder must be"),
        (["query", "x", "--filter", '{"topic": 1}'], "metadata.topic"),
        (["query", "x", "--data", "mistyped"], "no data folder"),
        (["query", "x", "--url", "http://127.0.0.1:1"], "MEMLINE_API_KEY"),
        (["query"], "Missing argument"),
        (["forget"], "--filter or --similar-to"),
        (["keys", "revoke", "nonsense"], "no data folder"),
        (["nonsense"], "No such command"),
    ],
)
def test_an_error_is_one_line(run, arguments, cause):
    (line,) = run(*arguments, ok=False).splitlines()

    assert line.startswith("memline: ")
    assert cause in line


def test_serve_shows_a_key_once_and_keys_change_while_it_runs(run, tmp_path):
    serve = ["memline", "serve", "--data", tmp_path / "data", "--port", "0", "--embedder", "hashing"]
    with printing_server(serve, "Serving") as (process, printed):
        url, first = url_and_key(printed)
        run("add", "over HTTP", "--url", url, "--wait", MEMLINE_API_KEY=first)
        assert "over HTTP" in run("list")
        assert "cannot listen" in run("serve", "--port", url.rpartition(":")[2], ok=False)

        second = run("keys", "create", "--tenant", "globex", "--read-only").removesuffix("\n")
        assert memline.Client(url, second).spaces() == []
        assert "no such key" in run("keys", "revoke", "nonsense", ok=False)
        run("keys", "revoke", second)
        assert "revoked" in run("stats", ok=False, MEMLINE_URL=url, MEMLINE_API_KEY=second)
        assert [line.split()[1:3] for line in run("keys", "list").splitlines()[1:]] == [
            ["default", "read-write"],
            ["globex", "revoked"],
        ]
    assert process.returncode == 0

    with printing_server(serve, "Serving") as (_, printed):
        url, key = url_and_key(printed)
        assert (key, memline.Client(url, first).stats("default").memories) == (None, 1)
