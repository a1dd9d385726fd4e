"""What an agent has found or saved is read from its source, so it goes when the source goes."""

import io
import json

import pytest

from memline import InvalidInputError
from memline.wire.snapshots import Snapshot
from tests.support.chat import call, raw_call, say, well_formed
from tests.support.shorthand import moment

THREAD = "agent:a"
SECRET = "The kettle code is quartz-5531"


def search(model, tell, tool="archival_memory_search", **arguments):
    model.will([call(tool, **arguments)], [say("Looked")])
    return tell("Look it up")


def found(turn):
    return [result["text"] for result in json.loads(turn.actions[0].result)["results"]]


def now_found(client, turn, space="s"):
    (result,) = client.threads.read(space, THREAD, after=turn.first_seq + 1)[:1]
    return [each["text"] for each in json.loads(result.message["content"])["results"]]


def exported(client):
    client.export_file(file := io.BytesIO(), space="s")
    return file.getvalue().decode()


def reads_holding(text, client, turn):
    reads = {
        "messages": client.threads.read("s", THREAD),
        "snapshot": client.threads.snapshot("s", THREAD),
        "context": client.threads.context("s", THREAD, budget_tokens=8000),
        "agent context": client.agents.context("s", "a"),
        "event": client.event(turn.event_id),
        "export": [line for line in exported(client).splitlines() if '"kind":"message"' in line],
    }
    return {name for name, read in reads.items() if text in repr(read)}


EVERY_READ = {"messages", "snapshot", "context", "agent context", "event", "export"}


def stored_text(backend):
    backend.sweep_after(600)
    backend.store.tidy(backend.clock.now())
    return backend.everything_stored()


def add_memory(backend, client):
    client.add("s", {"id": "m", "content": SECRET, "expires_at": moment(backend, 3600)})


def add_document(backend, client):
    client.documents.put("s", "manual", SECRET, wait=0)
    backend.settle()
    client.agents.update("s", "a", sources=["manual"])


def add_message(backend, client):
    client.threads.append("s", "other", [{"role": "user", "content": SECRET}], remember=True)


def replace_document(backend, client):
    client.documents.put("s", "manual", "Descale it monthly", wait=0)
    backend.settle()


ENDINGS = {
    "a forget": (add_memory, lambda backend, client: client.forget("s", ["m"])),
    "an expiry": (add_memory, lambda backend, client: backend.clock.advance(3601)),
    "a document's deletion": (add_document, lambda backend, client: client.documents.delete("s", "manual")),
    "a document's replacement": (add_document, replace_document),
    "a thread's deletion": (add_message, lambda backend, client: client.threads.delete("s", "other")),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_a_search_found_goes_with_its_source(backend, client, model, tell, ending):
    add, end = ENDINGS[ending]
    add(backend, client)
    client.add("s", "The kettle is blue")
    turn = search(model, tell, query="kettle")
    again = search(model, tell, "conversation_search", number=turn.first_seq + 2)
    assert sorted(found(turn)) == [SECRET, "The kettle is blue"]
    assert json.loads(again.actions[0].result)["text"] == turn.actions[0].result
    assert reads_holding(SECRET, client, turn) == EVERY_READ

    end(backend, client)

    assert reads_holding("quartz", client, turn) | reads_holding("quartz", client, again) == set()
    assert now_found(client, turn) == ["The kettle is blue"]
    tell("And now?")
    assert "quartz" not in json.dumps(model.requests[-1])
    assert well_formed(model.requests[-1]["messages"])
    assert b"quartz" not in stored_text(backend)


def test_a_replayed_stream_and_a_pop_read_the_source_too(backend, client, model, tell):
    client.add("s", [{"id": "m", "content": SECRET}, {"id": "n", "content": "The kettle is blue"}])
    model.will([call("archival_memory_search", query="kettle")], "Looked")
    with backend.workers_running():
        first = list(client.agents.stream("s", "a", "Look it up", idempotency_key="turn"))
    client.threads.pop("s", THREAD)
    assert SECRET in repr(first)
    assert SECRET in repr(list(client.agents.stream("s", "a", "Look it up", idempotency_key="turn")))

    client.forget("s", ["m"])

    replayed = repr(list(client.agents.stream("s", "a", "Look it up", idempotency_key="turn")))
    popped = repr(client.threads.pop("s", THREAD, idempotency_key="pop"))
    assert [("quartz" in read, "is blue" in read) for read in (replayed, popped)] == [(False, True)] * 2
    client.forget("s", ["n"])
    assert "is blue" not in repr(client.threads.pop("s", THREAD, idempotency_key="pop"))


def test_a_changed_memory_is_read_as_it_is_now_and_a_new_one_under_its_id_is_not(client, model, tell):
    client.add("s", {"id": "m", "content": SECRET})
    turn = search(model, tell, query="kettle")

    client.update("s", "m", content="The kettle has no code any more, and never needs one")
    assert now_found(client, turn) == ["The kettle has no code any more, and never needs one"]
    client.update("s", "m", content="Long. " * 10_000)
    assert now_found(client, turn) == [("Long. " * 100)[:500] + "..."]
    client.forget("s", ["m"])
    client.add("s", {"id": "m", "content": "The kettle code is garnet-7702"})
    assert now_found(client, turn) == []


def test_a_long_memory_is_read_as_the_part_that_matched(backend, client, model, tell):
    client.agents.update("s", "a", context_tokens=2500)
    client.add("s", "Zoë walks far. " * 500 + "The kettle is blue. " * 500)
    backend.settle()

    turn = search(model, tell, query="kettle")

    (text,) = found(turn)
    assert now_found(client, turn) == [text]
    assert ("Zoë" in text, "kettle" in text, text.endswith("...")) == (False, True, True)


@pytest.mark.parametrize(
    "arguments",
    [
        json.dumps({"content": 'Zoë said "quartz"'}),
        json.dumps({"why": 1, "content": 'Zoë said "quartz"'}, ensure_ascii=False, indent=1),
    ],
)
def test_a_saved_fact_leaves_the_call_that_saved_it(backend, client, model, tell, arguments):
    model.will([raw_call("archival_memory_insert", arguments), call("archival_memory_insert", content="Bees")], "Saved")
    turn = tell("Save it")
    assert client.threads.read("s", THREAD)[1].message["tool_calls"][0]["function"]["arguments"] == arguments
    assert reads_holding("quartz", client, turn) == EVERY_READ

    client.forget("s", [memory.id for memory in client.list("s") if "quartz" in memory.content])

    assert reads_holding("quartz", client, turn) == set()
    saved = [action["arguments"]["content"] for action in client.event(turn.event_id).result["actions"]]
    assert saved == ["[forgotten]", "Bees"]
    assert b"quartz" not in stored_text(backend)


def test_searches_of_the_conversation_and_reminders_store_no_second_copy(backend, client, model, tell):
    model.will((400, "No"))
    failed = tell(SECRET)
    turns = [
        search(model, tell, "conversation_search", **arguments)
        for arguments in ({"query": "kettle code"}, {"start_date": "2020-01-01"}, {"number": 1})
    ]
    client.retry_event(failed.event_id)
    backend.settle()
    assert all(SECRET in turn.actions[0].result for turn in turns)
    assert json.loads(model.requests[-1]["messages"][-1]["content"])["content"].endswith(f"now: {SECRET}")

    client.forget("s", [memory.id for memory in client.list("s") if memory.content == SECRET])

    assert SECRET not in now_found(client, turns[0])
    assert SECRET in now_found(client, turns[1])  # A forget leaves the message in its thread.
    assert stored_text(backend).count(b"quartz") == 1


def test_an_import_keeps_references(backend, client, model, tell, tmp_path):
    add_document(backend, client)
    client.add("s", {"id": "m", "content": "The kettle is garnet"})
    turn = search(model, tell, query="kettle")

    client.export_file(tmp_path / "s.jsonl", space="s")
    client.import_file(tmp_path / "s.jsonl", space="copy")

    assert client.threads.read("copy", THREAD) == client.threads.read("s", THREAD)
    for space in ("s", "copy"):
        client.forget(space, ["m"])
        assert now_found(client, turn, space) == [SECRET]
        client.documents.delete(space, "manual")
        assert now_found(client, turn, space) == []
    stored = stored_text(backend)
    assert (b"quartz" in stored, b"garnet" in stored) == (False, False)


def test_a_restored_snapshot_keeps_references(backend, client, model, tell):
    client.add("s", {"id": "m", "content": SECRET})
    tell("I keep bees")
    assert client.threads.snapshot("s", THREAD)["version"] == 1
    archive = search(model, tell, query="kettle")
    conversation = search(model, tell, "conversation_search", query="bees")
    before, snapshot = client.threads.read("s", THREAD), json.loads(json.dumps(client.threads.snapshot("s", THREAD)))

    for space in ("s", "elsewhere"):
        client.threads.restore(space, THREAD, snapshot)

    assert (snapshot["version"], client.threads.read("s", THREAD)) == (2, before)
    assert now_found(client, archive, "elsewhere") == []
    assert now_found(client, conversation, "elsewhere")[0] == "I keep bees"
    client.forget("s", ["m"])
    client.threads.restore("s", THREAD, snapshot)
    assert now_found(client, archive) == []
    assert b"quartz" not in stored_text(backend)


def test_a_reference_that_does_not_fit_its_message_is_refused(client, model, tell):
    client.add("s", SECRET)
    search(model, tell, query="kettle")
    before, snapshot = client.threads.read("s", THREAD), Snapshot.model_validate(client.threads.snapshot("s", THREAD))
    snapshot.messages[0].references = snapshot.messages[2].references

    with pytest.raises(InvalidInputError, match="place that their message does not have"):
        client.threads.restore("s", THREAD, snapshot.sealed().model_dump(mode="json"))
    assert client.threads.read("s", THREAD) == before
