"""The queues, as SQS FIFO queues."""

from collections.abc import Mapping
from typing import Any

from memline.adapters.aws.clients import translated
from memline.domain.limits import EVENT_BYTES
from memline.ports.queue import QueueMessage, QueueName

_REASON_CHARACTERS = 500
_RETRY_SECONDS = (1, 5, 25, 125, 300)
"""The pause after each failed delivery. One failure costs a second, and only an outage of minutes uses up the tries."""


class SqsQueue:
    def __init__(self, client: Any, urls: Mapping[QueueName, str], dead_letters: str) -> None:
        self._client, self._urls, self._dead_letters = client, urls, dead_letters

    def send(self, queue_name: QueueName, body: str, *, group: str, deduplication: str) -> None:
        self._send(self._urls[queue_name], body, group, deduplication)

    def postpone(self, queue_message: QueueMessage) -> None:
        """Shorten the message's visibility timeout, which it and its whole group would otherwise have to wait out."""
        name = queue_message.source.rpartition(":")[2]
        (url,) = (url for url in self._urls.values() if url.endswith(f"/{name}"))
        seconds = _RETRY_SECONDS[min(queue_message.attempt, len(_RETRY_SECONDS)) - 1]
        with translated("SQS", "queue_unavailable"):
            self._client.change_message_visibility(
                QueueUrl=url, ReceiptHandle=queue_message.receipt, VisibilityTimeout=seconds
            )

    def reject(self, queue_message: QueueMessage, reason: str) -> None:
        value = reason.encode("unicode_escape").decode()[:_REASON_CHARACTERS]
        # Attributes count towards a message's size.
        fits = len(queue_message.body.encode()) + 2 * _REASON_CHARACTERS < EVENT_BYTES
        notes = {"reason": value, "arrived_at": str(queue_message.arrived_at)}
        attributes = {name: {"DataType": "String", "StringValue": text} for name, text in notes.items()}
        extra = {"MessageAttributes": attributes} if fits else {}
        self._send(self._dead_letters, queue_message.body, queue_message.id, queue_message.id, **extra)

    def _send(self, url: str, body: str, group: str, deduplication: str, **extra: Any) -> None:
        with translated("SQS", "queue_unavailable"):
            self._client.send_message(
                QueueUrl=url, MessageBody=body, MessageGroupId=group, MessageDeduplicationId=deduplication, **extra
            )
