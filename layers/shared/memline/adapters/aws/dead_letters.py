"""The dead-letter queue in SQS."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memline.adapters.aws.clients import translated
from memline.ports.dead_letters import DeadLetter
from memline.ports.queue import QueueMessage
from memline.service.storage.queue_messages import first_arrival

_HELD_SECONDS = 600


class SqsDeadLetters:
    def __init__(self, client: Any, url: str) -> None:
        self._client, self._url = client, url
        self._held: set[str] = set()

    def _call(self, operation: str, **parameters: Any) -> Any:
        with translated("SQS", "queue_unavailable"):
            return getattr(self._client, operation)(QueueUrl=self._url, **parameters)

    def count(self) -> int:
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        attributes = self._call("get_queue_attributes", AttributeNames=names)["Attributes"]
        return sum(int(attributes[name]) for name in names)

    @contextmanager
    def reading(self) -> Iterator[Iterator[DeadLetter]]:
        try:
            yield self._letters()
        finally:
            while self._held:
                self._call("change_message_visibility", ReceiptHandle=self._held.pop(), VisibilityTimeout=0)

    def _letters(self) -> Iterator[DeadLetter]:
        options = {"MaxNumberOfMessages": 10, "VisibilityTimeout": _HELD_SECONDS, "WaitTimeSeconds": 1}
        everything = {"AttributeNames": ["All"], "MessageAttributeNames": ["All"]}
        while messages := self._call("receive_message", **options, **everything).get("Messages"):
            self._held.update(message["ReceiptHandle"] for message in messages)
            yield from map(_letter, messages)

    def remove(self, letter: DeadLetter) -> None:
        self._call("delete_message", ReceiptHandle=letter.handle)
        self._held.discard(letter.handle)


def _letter(message: dict[str, Any]) -> DeadLetter:
    attributes = message["Attributes"]
    notes = {name: value.get("StringValue") for name, value in message.get("MessageAttributes", {}).items()}
    arrived_at = first_arrival(attributes)
    # A refused message was copied here, and its attributes hold the id and time of the original.
    if (noted := notes.get("arrived_at") or "").isdecimal():
        queue_message = QueueMessage(attributes["MessageGroupId"], message["Body"], min(int(noted), arrived_at), 1)
    else:
        queue_message = QueueMessage(message["MessageId"], message["Body"], arrived_at, 1)
    return DeadLetter(queue_message, notes.get("reason"), message["ReceiptHandle"])
