"""What every released version has written must open, whole."""

import json
import shutil
from pathlib import Path

import pytest

import memline
from tests.support.chat import scripted_model
from tests.support.shorthand import ids, texts

VERSIONS = sorted(Path(__file__).parent.glob("v*"))

pytestmark = pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)


def check_thread(client):
    assert texts(client.threads.read("s", "t")) == ["I keep bees", *map(str, range(120))]
    assert client.threads.get_state("s", "t").state == {"step": 2}
    assert client.query("s", "I keep bees", k=1).hits[0].thread_id == "t"


def check_all(client):
    check_thread(client)
    (diet,) = client.query("s", "allergic to peanuts", k=1).hits
    assert (diet.content, json.dumps(diet.metadata)) == ("Allergic to peanuts 🥜", '{"z": 1.0, "a": [null]}')
    assert (diet.author, diet.occurred_at.isoformat()) == ("Noor", "2025-03-14T09:30:00+00:00")
    assert ids(client.query("s", "Lives in Oslo", k=1)) == ["bergen"]
    assert ids(client.get("s", ["gone", "oslo"])) == ["oslo"]
    assert client.query("own", vector=[1, 0]).hits[0].similarity == pytest.approx(0.6)
    assert client.threads.get_summary("s", "t").text == "Bees, then counting."
    assert (client.files.get("s", "notes/a.bin"), client.counter("s", "n")) == (b"\x00\xff", 7)
    assert client.query("s", "descale", k=1).hits[0].citation.heading == "Care"
    assert client.documents.get("s", "manual").startswith(b"# Care")
    assert [old.content for old in client.blocks.history("s", "human")] == ["Keeps bees", ""]
    assert client.agents.get("s", "a").sources == ["manual"]


def test_a_folder_opens_and_its_unfinished_work_is_done(version, tmp_path):
    shutil.copytree(version / "folder", tmp_path / "data")

    with scripted_model() as model, memline.connect(tmp_path / "data", chat_model=model.setting) as client:
        check_all(client)
        assert client.event("waiting", wait=30).status == "done"
        assert ids(client.query("s", "cello swims", k=2, mode="keyword")) in (["pending", "queued"], ["queued", "pending"])
        assert client.webhooks.list()[0].topics == ["agent.message"]
        (wanted,) = client.agents.get("s", "a").waiting_for
        assert client.agents.answer("s", "a", {wanted.id: "Rain"}).messages == ["Noted."]
        client.agents.message("s", "a", "Last")
        assert texts(client.threads.read("s", "agent:a", last=4)) == ["And tomorrow?", "Noted.", "Last", "Noted."]
        late = {"memories": [{"id": "gone", "content": "A secret"}], "sent_at": "2026-01-01"}
        assert client.event(client.submit("add", "s", **late), wait=30).result["results"][0]["skipped"] == "stale"


def test_an_export_imports(version, backend, client):
    client.import_file(version / "export.jsonl")
    backend.settle()

    check_all(client)


def test_a_snapshot_restores(version, client):
    client.threads.restore("s", "t", json.loads((version / "snapshot.json").read_text()))

    check_thread(client)
