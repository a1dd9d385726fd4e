"""Writes a data folder, a snapshot and an export: `python -m tests.formats.write tests/formats/v3`.

Run it once for each new format version. What it has written is never changed, because users have such files.
"""

import json
import shutil
import sys
from pathlib import Path

import memline
from memline.adapters.embedded.backup import back_up
from tests.support.backends import EmbeddedBackend
from tests.support.chat import call, say, scripted_model
from tests.support.facts import by_rule, turn
from tests.support.shorthand import said
from tests.support.webhooks import URL


def fill_derived(backend, client, model):
    """Leave what names its sources: facts, an agent's search, a replaced thread and a redacted message."""
    model.otherwise = by_rule
    client.facts.enable("derived")
    client.add("derived", [turn("oslo", "I live in Oslo.", 2020), turn("bergen", "I moved to Bergen.", 2024)])
    backend.settle()
    client.facts.disable("derived")
    model.otherwise = "Noted."
    client.threads.append("derived", "t", said("My locker code is 4471", "Descale the kettle"), remember=True)
    client.threads.replace("derived", "t", said("My locker code is 4471", "Descale the kettle", "Soon"), remember=True)
    client.threads.redact("derived", "t", 1)
    client.add("derived", {"id": "boat", "content": "The boat is moored at pier quartz"})
    client.agents.create("derived", "a")
    model.will([call("archival_memory_search", query="boat pier")], [say("Looked")])
    client.agents.message("derived", "a", "Look it up", wait=0)
    backend.settle()


def fill(backend, client, model):
    """Leave something of every kind, finished and unfinished."""
    fill_derived(backend, client, model)
    fields = {"author": "Noor", "role": "user", "thread_id": "t", "occurred_at": "2025-03-14T09:30:00Z"}
    client.add("s", {"id": "diet", "content": "Allergic to peanuts 🥜", "metadata": {"z": 1.0, "a": [None]}, **fields})
    client.add("s", [{"id": "oslo", "content": "Lives in Oslo"}, {"id": "gone", "content": "A secret"}])
    client.add("s", {"id": "bergen", "content": "Lives in Bergen", "supersedes": ["oslo"], "expires_at": "2999-01-01"})
    client.forget("s", "gone")
    client.add("own", {"id": "kettle", "content": "Red kettle", "vector": [0.6, 0.8]}, embedder="mine")
    client.threads.append("s", "t", said("I keep bees"), remember=True)
    client.threads.append("s", "t", said(*range(120)))
    client.threads.put_state("s", "t", {"step": 2})
    client.threads.put_summary("s", "t", "Bees, then counting.", last_seq=100)
    client.files.put("s", "notes/a.bin", b"\x00\xff")
    client.increment("s", "n", 7)
    client.documents.put("s", "manual", "# Care\n\nDescale the kettle monthly.", filename="manual.md", wait=0)
    client.agents.create("s", "a", sources=["manual"], tools=[{"name": "weather"}])
    client.webhooks.put("w", URL, topics=["agent.message"])
    model.will([call("core_memory_append", name="human", content="Keeps bees"), say("Lovely"), call("weather")])
    client.agents.message("s", "a", "Will it rain?", wait=0)
    client.submit("query", "s", text="peanuts", k=1, event_id="asked")
    backend.settle()
    client.agents.message("s", "a", "And tomorrow?", wait=0)


def main(target):
    target.mkdir()
    memline.connect(target / "work", embedder="hashing").close()
    with EmbeddedBackend(target / "work") as backend, scripted_model() as model:
        backend.tenant, backend.outside.status = "default", 410
        backend.plug(chat=model.adapter())
        client = backend.client()
        fill(backend, client, model)
        (target / "snapshot.json").write_text(json.dumps(client.threads.snapshot("s", "t")) + "\n")
        client.export_file(target / "export.jsonl", vectors=True)
        client.add("s", {"id": "pending", "content": "Swims before work"})
        client.submit("add", "s", memories=[{"id": "queued", "content": "Plays the cello"}], event_id="waiting")
        back_up(backend.folder.database, target / "folder", lambda *_: None)
    shutil.rmtree(target / "work")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
