"""A read-only key changes nothing and spends nothing, on any route."""

import json
import re

import httpx
import pytest

from memline import ForbiddenError
from memline.api.app import openapi
from memline.app import create_app_with_mcp
from memline.local.transport import InProcessTransport
from tests.support.shorthand import said

API = json.loads(openapi())
LONG_TALK = [f"I keep hive {number} of my bees in the orchard by the old mill." for number in range(200)]


@pytest.fixture
def filled(backend, client, model):
    """A space in which everything is called "x", with threads that no context holds. Returns the calls' bodies."""
    client.add("x", {"id": "x", "content": "bees"})
    client.agents.create("x", "x")
    client.blocks.put("x", "x", "bees")
    client.files.put("x", "x", b"bees")
    client.threads.append("x", "x", said("bees"))
    snapshot = client.threads.snapshot("x", "x")
    for thread in ("x", client.agents.get("x", "x").thread):
        client.threads.append("x", thread, said(*(line * 20 for line in LONG_TALK[:40])))
    client.submit("query", "x", text="bees", event_id="x")
    backend.settle()
    chat = {"messages": said("bees"), "user": "x"}
    return {
        "chat_completions": [chat | {"model": "default"}, chat | {"model": "agent/x/x"}],
        "submit_event": [{"type": "forget", "space": "x", "ids": ["x"]}],
        "thread_context": [{"budget_tokens": 300}],
        "query_memories": [{"text": "bees"}],
        "forget_memories": [{"ids": ["x"]}],
        "update_memory": [{"id": "x", "content": "wasps"}],
        "put_snapshot": [snapshot],
        "message_agent": [{"input": {"content": "bees"}}],
        "delete_files": [{"key": "x"}],
        "put_document": [{"text": "bees"}],
        "put_webhook": [{"url": "http://127.0.0.1:1/"}],
    }


def example(schema, name=""):
    """Return the least value that a schema takes."""
    if "$ref" in schema:
        return example(API["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    if choices := schema.get("anyOf") or schema.get("allOf"):
        return example(choices[0], name)
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {field: example(schema["properties"][field], field) for field in schema.get("required", ())}
    if schema.get("format") == "date-time":
        return "2999-01-01T00:00:00Z"
    texts = {"content_base64": "eA==", "sha256": "0" * 64}
    return {"array": [], "integer": 1, "boolean": True}.get(schema.get("type"), texts.get(name, "x"))


def requests(bodies):
    for path, methods in API["paths"].items():
        for method, route in methods.items():
            asked = {p["name"]: "x" for p in route.get("parameters", ()) if p["in"] == "query" and p.get("required")}
            schema = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
            for body in bodies.get(route["operationId"]) or [schema and example(schema)]:
                yield route["operationId"], method, re.sub(r"{\w+}", "x", path), {"params": asked, "json": body}


def watch(backend):
    commits = []
    backend.store.before_commit = commits.append
    return commits


def test_no_route_writes_or_calls_the_model(backend, model, filled):
    reader, commits = backend.http(read_only=True), watch(backend)

    answers = [(name, reader.request(method, path, **rest)) for name, method, path, rest in requests(filled)]
    backend.settle()

    # A route that refuses its input has not been tried: give it a body above.
    assert [(name, a.text) for name, a in answers if a.status_code not in (200, 403, 404)] == []
    assert (commits, model.requests) == ([], [])


def test_no_tool_of_mcp_writes(backend, model, filled):
    headers = {
        "Authorization": f"Bearer {backend.key(read_only=True)}",
        "Accept": "application/json, text/event-stream",
    }
    http = httpx.Client(headers=headers, transport=InProcessTransport(create_app_with_mcp(backend.ports)))
    tools = {"remember": {"text": "wasps"}, "forget": {"id": "x"}, "recall": {"query": "bees"}, "list": {}}
    commits, failed = watch(backend), []

    for name, arguments in tools.items():
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        failed.append(http.post("http://test/mcp/x", json=call).json()["result"].get("isError", False))

    assert (failed, commits) == ([True, True, False, False], [])


def test_a_readers_queued_query_takes_no_id_from_a_writer(backend, client):
    reader, query = backend.client(read_only=True), {"type": "query", "space": "s", "text": "bees"}
    assert reader.submit("query", "s", text="bees", event_id="e") == "e"
    backend.http(read_only=True).post("/v1/events", json=query, headers={"Idempotency-Key": "k"}).raise_for_status()

    client.submit("add", "s", memories=[{"content": "bees"}], event_id="e")
    add = {"type": "add", "space": "s", "memories": [{"content": "wasps"}]}
    backend.http().post("/v1/events", json=add, headers={"Idempotency-Key": "k"}).raise_for_status()
    backend.settle()

    assert [(event.type, event.status) for event in (reader.event("e"), client.event("e"))] == [
        ("query", "done"),
        ("add", "done"),
    ]
    assert client.stats("s").memories == 2
    reader.retry_event("e")
    with pytest.raises(ForbiddenError):
        reader.retry_event(client.submit("query", "s", text="bees"))


def test_a_small_budget_gets_the_same_summary_written_as_a_large_one(backend, client, model):
    for thread, budget in (("small", 300), ("large", 8000)):
        client.threads.append("s", thread, said(*(line * 3 for line in LONG_TALK)))
        client.threads.context("s", thread, budget)
        backend.settle()

    assert len({request["max_tokens"] for request in model.requests}) == 1
    assert len(model.requests) < 10
