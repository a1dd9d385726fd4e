"""The queue port, on SQLite and on SQS. Receiving is not part of the port, so each adapter's reader is wrapped here."""

import time
from typing import get_args

import pytest

from memline.domain.time import MINUTE
from memline.ports.queue import QueueMessage, QueueName
from memline.service.storage.queue_messages import first_arrival


class FolderReader:
    def __init__(self, backend):
        self._queue = backend.folder.queue

    def receive(self, queue_name):
        return next(iter(self._queue.receive(queue_name, 1)), None)

    def acknowledge(self, queue_name, queue_message):
        self._queue.acknowledge(queue_message)


class SqsReader:
    def __init__(self, backend):
        self._sqs, self._values = backend.deployment.sqs, backend.deployment.values

    def receive(self, queue_name):
        name = f"{queue_name.title()}Queue"
        for message in self._sqs.receive_message(QueueUrl=self._values[name], AttributeNames=["All"]).get(
            "Messages", ()
        ):
            attributes, source = message["Attributes"], self._values[f"{name}.Arn"]
            when = first_arrival(attributes), int(attributes["ApproximateReceiveCount"])
            return QueueMessage(
                message["MessageId"], message["Body"], *when, source=source, receipt=message["ReceiptHandle"]
            )
        return None

    def acknowledge(self, queue_name, queue_message):
        self._sqs.delete_message(
            QueueUrl=self._values[f"{queue_name.title()}Queue"], ReceiptHandle=queue_message.receipt
        )


@pytest.fixture
def queue(backend):
    return backend.queue.real


@pytest.fixture
def reader(backend, backend_name):
    return (FolderReader if backend_name == "embedded" else SqsReader)(backend)


def send(queue, *bodies, queue_name="events", group="g"):
    for body in bodies:
        queue.send(queue_name, body, group=group, deduplication=str(hash(body)))


def drain(reader, queue_name="events"):
    bodies = []
    while queue_message := reader.receive(queue_name):
        bodies.append(queue_message.body)
        reader.acknowledge(queue_name, queue_message)
    return bodies


def next_delivery(reader):
    give_up = time.monotonic() + 20
    while not (queue_message := reader.receive("events")):
        assert time.monotonic() < give_up, "the message did not come again"
        time.sleep(0.05)
    return queue_message


def test_a_message_arrives_as_it_was_sent_with_its_time(backend, queue, reader):
    body = '{"text": "<Łucja> & 蜂 🐝\\u0000"}\n' + "x" * 500_000
    send(queue, body)

    queue_message = reader.receive("events")

    assert (queue_message.body, queue_message.attempt) == (body, 1)
    assert abs(queue_message.arrived_at - backend.clock.now()) < MINUTE


def test_each_queue_gets_only_its_own_messages(queue, reader):
    for queue_name in get_args(QueueName):
        send(queue, queue_name, queue_name=queue_name)

    assert [drain(reader, queue_name) for queue_name in get_args(QueueName)] == [
        [queue_name] for queue_name in get_args(QueueName)
    ]


def test_a_group_keeps_its_order_among_others(queue, reader):
    for number in range(12):
        send(queue, f"{number % 2}:{number:02}", group=f"g{number % 2}")

    bodies = drain(reader)

    assert sorted(bodies, key=lambda body: body[0]) == sorted(bodies)
    assert len(bodies) == 12


def test_equal_bodies_are_two_messages_and_a_resend_is_at_least_one(queue, reader):
    for body, deduplication in (("same", "a"), ("same", "b"), ("resent", "c"), ("resent", "c")):
        queue.send("events", body, group="g", deduplication=deduplication)

    assert drain(reader) in (["same", "same", "resent"], ["same", "same", "resent", "resent"])


def test_a_postponed_message_holds_its_group_only_and_comes_again_as_itself(queue, reader):
    send(queue, "first", "second")
    first = reader.receive("events")
    send(queue, "other", group="other")
    queue.postpone(first)

    other = reader.receive("events")
    assert other.body == "other"
    reader.acknowledge("events", other)

    again = next_delivery(reader)
    assert (again.id, again.body, again.arrived_at, again.attempt) == (first.id, "first", first.arrived_at, 2)
    queue.postpone(again)
    assert reader.receive("events") is None


def test_a_rejected_message_is_kept_with_its_reason_and_time_and_frees_its_group(backend, queue, reader):
    send(queue, "bad", "good")
    bad = reader.receive("events")

    queue.reject(bad, "not JSON")
    reader.acknowledge("events", bad)

    assert drain(reader) == ["good"]
    with backend.letters.reading() as letters:
        letter = next(letters)
    assert (letter.queue_message.body, letter.queue_message.arrived_at, letter.reason) == (
        "bad",
        bad.arrived_at,
        "not JSON",
    )
