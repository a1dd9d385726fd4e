"""Partial batch responses, from the events that Lambda sends."""

import json

from infra.stack.pump import Context, Function
from memline.service.storage.keys import Prefix
from memline.workers import functions
from tests.support.shorthand import notes

CONTEXT = Function("test", 300, None, {})


def message(backend, name, space, **body):
    sent = str(backend.clock.now() // 1000)
    times = {"SentTimestamp": sent, "ApproximateFirstReceiveTimestamp": sent}
    return {
        "messageId": name,
        "body": json.dumps({"tenant": backend.tenant, "space": space, **body}),
        "attributes": {**times, "ApproximateReceiveCount": "1", "MessageGroupId": space},
    }


def test_the_queue_reports_a_failure_and_the_rest_of_its_group(embedded):
    records = [
        message(embedded, "first", "g1", type="add", memories=notes("m1")),
        message(embedded, "second", "g1", type="forget", ids=["m1"]),
        message(embedded, "bad", "g2", type="add"),
        message(embedded, "other", "g2", type="add", memories=notes("m2")),
    ]
    embedded.store.fail_commit(1, touching=embedded.scope("g1").partition(Prefix.MEMORY))

    response = functions.ingest(embedded.ports, {"Records": records}, Context(CONTEXT))

    assert response == {"batchItemFailures": [{"itemIdentifier": "first"}, {"itemIdentifier": "second"}]}
    assert functions.ingest(embedded.ports, {"Records": records[:2]}, Context(CONTEXT)) == {"batchItemFailures": []}
    assert [embedded.client().stats(space).memories for space in ("g1", "g2")] == [0, 1]


def test_the_stream_reports_only_the_memories_that_stay_pending(embedded):
    embedded.embedder.chokes_on = "poison"
    embedded.client().add("s", notes("a", "poison", "b"))
    records = [
        {"eventName": "INSERT", "dynamodb": {"SequenceNumber": str(n), "Keys": {"pk": {"S": pk}, "sk": {"S": sk}}}}
        for n, (pk, sk) in enumerate(
            item.key for item in embedded.store.scan(embedded.scope("s").partition(Prefix.OUTBOX))
        )
    ]

    response = functions.indexer(embedded.ports, {"Records": records}, Context(CONTEXT))

    assert response == {"batchItemFailures": [{"itemIdentifier": "1"}]}


def test_the_sweeper_leaves_young_outbox_entries_to_the_stream(embedded):
    embedded.client().add("s", notes("a"))
    assert functions.sweeper(embedded.ports, Context(CONTEXT))["OverdueMarks"] == 0

    embedded.clock.advance(121)

    assert (
        functions.sweeper(embedded.ports, Context(CONTEXT))["OverdueMarks"]
        == embedded.indexed(embedded.scope("s"))
        == 1
    )


def test_an_event_is_not_started_without_time_and_its_last_delivery_records_the_failure(embedded):
    record = message(embedded, "e1", "s", type="add", memories=notes("m1"))
    hurried = Context(Function("test", 5, None, {}))
    assert functions.ingest(embedded.ports, {"Records": [record]}, hurried)["batchItemFailures"]

    record["attributes"]["ApproximateReceiveCount"] = "8"

    assert not functions.ingest(embedded.ports, {"Records": [record]}, Context(CONTEXT))["batchItemFailures"]
    assert "timed out" in embedded.client().event("e1").error["detail"]
