"""`memline threads`, run as a user would."""

import json
import subprocess
import sys

import pytest

import memline
from tests.support.shorthand import said, texts

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    with memline.connect(tmp_path / "data", embedder="hashing") as client:
        yield client


@pytest.fixture
def threads(tmp_path, folder):
    def run(*arguments, stdin=b"", status=0):
        command = [sys.executable, "-m", "memline", "threads", *arguments, "--data", "data", "--embedder", "hashing"]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path, check=False)
        assert done.returncode == status, done.stderr
        return (done.stderr if status else done.stdout).decode()

    return run


@pytest.fixture
def snapshot(folder):
    folder.threads.append("default", "t", [*said("Tere, 猫"), {"n": 1.0, "t": True, "big": 2**80}])
    folder.threads.put_state("default", "t", {"step": 2})
    return folder.threads.snapshot("default", "t")


def test_append_list_show_and_delete(threads, folder):
    assert threads("append", "t", "I keep bees", "--remember") == "1\n"
    assert json.loads(threads("append", "t", "Noted", "--role", "assistant", "--json"))["last_seq"] == 2

    assert threads("list").splitlines()[1].split()[:2] == ["t", "2"]
    assert threads("show", "t", "--last", "1").split() == ["seq", "role", "text", "2", "assistant", "Noted"]
    assert json.loads(threads("show", "t", "--json"))["messages"][0] == {"seq": 1, "message": said("I keep bees")[0]}
    assert [memory.content for memory in folder.list("default")] == ["I keep bees"]
    assert [json.loads(threads("delete", "t", "--json"))["deleted"] for _ in range(2)] == [True, False]
    assert list(folder.list("default")) == []


def test_show_reads_every_format_and_cannot_drive_the_terminal(threads, folder):
    messages = [
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "find"}}]},
        {"type": "message", "role": "user", "contents": [{"type": "text", "text": "red \x1b[31m"}]},
        {"type": "UserMessage", "content": "Hello", "source": "noor"},
        {"shape": "unknown"},
    ]
    folder.threads.append("default", "t", messages)

    assert [" ".join(line.split()) for line in threads("show", "t").splitlines()[1:]] == [
        "1 assistant [calls find]",
        r"2 user red \x1b[31m",
        "3 user Hello",
        '4 {"shape": "unknown"}',
    ]


def test_a_snapshot_goes_through_a_file_into_another_space(threads, folder, snapshot):
    threads("snapshot", "t", "--output", "t.json")

    assert threads("restore", "t", "t.json", "--space", "copy") == "Restored the thread t, with 2 messages.\n"

    assert json.dumps(folder.threads.snapshot("copy", "t")) == json.dumps(snapshot)
    assert json.loads(threads("state", "t", "--space", "copy", "--json")) == {"state": {"step": 2}, "version": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_snapshot_that_windows_saved_again_is_restored(threads, folder, snapshot, encoding):
    text = json.dumps(snapshot, indent=4, sort_keys=True, ensure_ascii=False).replace("\n", "\r\n")

    threads("restore", "copy", "-", stdin=text.encode(encoding))

    assert folder.threads.read("default", "copy") == folder.threads.read("default", "t")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20].encode(), "not valid JSON"),
        (lambda text: text.replace("Tere", "Hei").encode(), "the snapshot is damaged"),
        (lambda text: text.replace('"version": 1', '"version": 3').encode(), "upgrade Memline"),
        (lambda text: text.replace("Tere", "Terä").encode("cp1252"), "the snapshot is damaged"),
        (lambda text: b"[]", "must be an object"),
    ],
)
def test_a_bad_snapshot_is_refused_in_one_line_and_changes_nothing(threads, folder, snapshot, damage, cause):
    folder.threads.append("default", "kept", said("before"))

    (line,) = threads("restore", "kept", "-", stdin=damage(json.dumps(snapshot)), status=1).splitlines()

    assert cause in line
    assert texts(folder.threads.read("default", "kept")) == ["before"]


def test_a_snapshot_that_fails_leaves_the_earlier_file(threads, tmp_path):
    (tmp_path / "t.json").write_text("earlier")

    assert "no such thread" in threads("snapshot", "mistyped", "--output", "t.json", status=1)

    assert (tmp_path / "t.json").read_text() == "earlier"


def test_a_message_is_redacted_by_its_number(threads, folder):
    threads("append", "t", "My code is 5531", "--remember", "--metadata", '{"via": "cli"}')
    assert next(folder.list("default")).metadata == {"via": "cli"}

    assert threads("redact", "t", "1") == "Redacted message 1 of the thread t.\n"
    assert (texts(folder.threads.read("default", "t")), list(folder.list("default"))) == (["[redacted]"], [])
