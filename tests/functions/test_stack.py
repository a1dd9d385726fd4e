"""`make stack`: the handlers in functions/, with the real model, behind HTTP."""

import hashlib
import json
import re
import time

import pytest

import memline
from memline.adapters.aws.clients import aws_client
from tests.support.servers import printing_server, url_and_key
from tests.support.shorthand import ids

pytestmark = [pytest.mark.aws, pytest.mark.slow]

FACTS = [
    {"id": "pet", "content": "I adopted a kitten", "metadata": {"n": 1.0}},
    {"id": "rent", "content": "The rent is due on Friday"},
    {"id": "bike", "content": "My bicycle is red"},
]


@pytest.fixture(scope="module")
def printed(aws_endpoint, opensearch_url):
    with printing_server(["infra.stack", "--port", "0"], "Ready", OPENSEARCH_URL=opensearch_url) as (_, printed):
        yield printed


@pytest.fixture
def remote(printed):
    with memline.Client(*url_and_key(printed)) as client:
        yield client


def test_the_stack_answers_as_a_folder_does(remote, tmp_path):
    def scenario(client):
        assert client.add("s", FACTS, wait=True).indexed
        found = client.query("s", "Which pets live here?")
        forgotten = client.event(
            client.submit("forget", "s", similar_to={"text": "a red bike", "min_similarity": 0.6}), wait=60
        )
        remaining = ids(client.list("s"))
        receipt = client.erase("s", wait=60).result
        return (
            [(hit.id, hit.score, hit.metadata) for hit in found.hits],
            forgotten.result,
            remaining,
            receipt["memories"],
        )

    with memline.connect(tmp_path) as local:
        hits, *rest = scenario(local)

    assert scenario(remote) == (hits, *rest)
    assert (hits[0][0], rest) == ("pet", [{"forgotten": 1, "next": None}, ["pet", "rent"], 2])


def test_without_opensearch_the_stack_starts_with_no_java_and_ranks_the_same(remote):
    nothing_to_run = {"PATH": "", "JAVA_HOME": "", "OPENSEARCH_URL": "http://127.0.0.1:1"}
    with (
        printing_server(["infra.stack", "--port", "0", "--opensearch", "none"], "Ready", **nothing_to_run) as started,
        memline.Client(*url_and_key(started[1])) as serverless,
    ):
        assert all(client.add("same", FACTS, wait=True).indexed for client in (remote, serverless))
        first, second = (client.query("same", "Which pets live here?") for client in (remote, serverless))

    assert [(hit.id, hit.score) for hit in second.hits] == [(hit.id, hit.score) for hit in first.hits]
    assert (ids(second)[0], second.pending, second.degraded) == ("pet", 0, [])


def test_a_producer_sends_straight_to_sqs_as_the_docs_say(remote, printed):
    body = json.dumps({"tenant": "default", "type": "add", "space": "direct", "event_id": "e1", "memories": FACTS})

    aws_client("sqs").send_message(
        QueueUrl=re.search(r"Events queue: (\S+)", printed)[1],
        MessageBody=body,
        MessageGroupId=hashlib.sha256(b"default\ndirect").hexdigest(),
        MessageDeduplicationId=hashlib.sha256(f"default\ne1\n{body}".encode()).hexdigest(),
    )

    behind_it = remote.event(remote.submit("query", "direct", text="When must I pay?", k=1), wait=60)
    assert (remote.event("e1").status, behind_it.result["hits"][0]["id"]) == ("done", "rent")
    give_up = time.monotonic() + 60
    while remote.stats("direct").pending and time.monotonic() < give_up:
        time.sleep(0.1)
    assert vars(remote.stats("direct")) == {"memories": 3, "pending": 0, "failed": 0}
