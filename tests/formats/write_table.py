"""Writes what a stack holds: `python -m tests.formats.write_table tests/formats/v3/table`.

That is the table's items, the bucket's bodies and the messages that wait. What it has written is never changed.
"""

import base64
import json
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

from infra.stack.emulator import ministack
from infra.stack.processes import OFFLINE
from infra.stack.template import Deployment
from memline.service.indexing.rebuild import start_rebuild
from memline.wiring.indexes import NO_OPENSEARCH
from tests.formats.write import fill
from tests.support.backends import AwsBackend
from tests.support.chat import scripted_model
from tests.support.shorthand import said

QUEUES = ("EventsQueue", "JobsQueue", "DocumentsQueue", "AgentsQueue")
LARGE = "A long story about lighthouses. " * 1100
"""Past what an item holds inline."""


def fill_further(backend, client):
    """Add the kinds of finished record that `fill` leaves out."""
    backend.embedder.refuses = "unembeddable"
    client.add("more", [{"id": "large", "content": LARGE}, {"id": "refused", "content": "An unembeddable text"}])
    client.add("more", {"id": "once", "content": "Sent once"}, idempotency_key="once")
    client.threads.append("more", "large", said(LARGE))
    client.threads.append("more", "long", said(*(f"Message {number} is about the harbour." for number in range(60))))
    client.add("erased", "Soon erased")
    request = {"model": "m", "user": "proxied", "messages": said("I sail")}
    backend.http().post("/v1/chat/completions", json=request).raise_for_status()
    backend.settle()
    backend.embedder.down = True
    client.submit("forget", "more", similar_to={"text": "Sent once", "min_similarity": 0.99}, event_id="parked")
    backend.run_events()
    backend.embedder.down = False
    backend.settle()


def leave_unfinished(backend, client):
    client.add("s", {"id": "pending", "content": "Swims before work"})
    client.submit("add", "s", memories=[{"id": "queued", "content": "Plays the cello"}], event_id="waiting")
    client.documents.put("more", "unread", "Oil the hinges yearly.", wait=0)
    client.threads.context("more", "long", budget_tokens=600)
    client.erase("erased")
    start_rebuild(backend.ports)

    def crash(**_):
        raise SystemExit

    # A process dies between replacing a large body and removing the old one.
    backend.store.real._bodies._client.meta.events.register("before-call.s3.DeleteObject", crash)
    with suppress(SystemExit):
        client.update("more", "large", importance=0.9)


def waiting_messages(deployment):
    for queue in QUEUES:
        url = deployment.values[queue]
        while found := deployment.sqs.receive_message(QueueUrl=url, AttributeNames=["All"]).get("Messages"):
            yield {"queue": queue, "group": found[0]["Attributes"]["MessageGroupId"], "body": found[0]["Body"]}
            deployment.sqs.delete_message(QueueUrl=url, ReceiptHandle=found[0]["ReceiptHandle"])


def save(backend, key, target):
    """Items are in DynamoDB's own JSON, which has binary values in base64."""
    rows = sorted(backend.rows(), key=lambda row: (row["pk"]["S"], row["sk"]["S"]))
    lines = (json.dumps(row, sort_keys=True, default=lambda data: base64.b64encode(data).decode()) for row in rows)
    (target / "items.jsonl").write_text("".join(f"{line}\n" for line in lines))
    for name, body in backend.objects().items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(body)
    about = {"written_at": backend.clock.now(), "api_key": key, "messages": list(waiting_messages(backend.deployment))}
    (target / "stack.json").write_text(json.dumps(about, indent=1) + "\n")


def main(target):
    target.mkdir()
    os.environ.update(OFFLINE, POWERTOOLS_METRICS_DISABLED="true")
    with ministack() as endpoint, scripted_model() as model:
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        name = f"memline-{secrets.token_hex(6)}"
        backend = AwsBackend(Deployment(name, NO_OPENSEARCH, Embedder="hashing"))
        backend.tenant, backend.outside.status = "default", 410
        backend.plug(chat=model.adapter())
        client = backend.client()
        fill_further(backend, client)
        fill(backend, client, model)
        leave_unfinished(backend, client)
        save(backend, backend.key(), target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
