"""What goes wrong inside a process, at random. Each wraps the real thing."""

import json
import random
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import boto3
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ReadTimeoutError

from memline.api.app import App, problem_response
from memline.domain.errors import UnavailableError
from memline.domain.vectors import Vectors
from memline.ports.embedder import Purpose
from memline.ports.queue import QueueName


class Dice:
    """Decides on faults, and writes each one down in a file, which outlives a killed process."""

    def __init__(self, seed: str, tally: Path) -> None:
        self.random, self._tally = random.Random(seed), tally

    def __call__(self, fault: str, chance: float) -> bool:
        if strikes := self.random.random() < chance:
            with self._tally.open("a") as file:
                file.write(f"{fault}\n")
        return strikes


class Wrapper:
    def __init__(self, real: Any, dice: Dice) -> None:
        self.real, self.dice = real, dice

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)


class FlakyModel(Wrapper):
    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        if self.dice("embedder throttled", 0.02):
            raise UnavailableError("the model is throttled", code="embedder_unavailable")
        rows: Vectors = self.real.embed(passages, purpose)
        return rows[:-1] if self.dice("embedder returned too few vectors", 0.02) else rows


class EchoingQueue(Wrapper):
    """Sends some messages twice, and old ones again much later, past the broker's own deduplication."""

    def __init__(self, real: Any, dice: Dice) -> None:
        super().__init__(real, dice)
        self._sent: deque[tuple[QueueName, str, str]] = deque(maxlen=200)

    def send(self, queue_name: QueueName, body: str, *, group: str, deduplication: str) -> None:
        self.real.send(queue_name, body, group=group, deduplication=deduplication)
        self._sent.append((queue_name, body, group))
        echoes = [self._sent[-1]] * self.dice("message duplicated", 0.15)
        echoes += [self.dice.random.choice(self._sent)] * self.dice("old message replayed", 0.15)
        for old_queue_name, old_body, old_group in echoes:
            self.real.send(
                old_queue_name, old_body, group=old_group, deduplication=self.dice.random.randbytes(16).hex()
            )

    def acknowledge(self, delivery: Any) -> None:
        if not self.dice("message redelivered", 0.05):
            self.real.acknowledge(delivery)


def redelivering(handler: Callable[..., Any], dice: Dice) -> Callable[..., Any]:
    """Report some finished batches as failed, so that they come again."""

    def handle(event: dict[str, Any], context: Any) -> Any:
        response = handler(event, context)
        if dice("message redelivered", 0.05):
            names = [record.get("messageId") or record["dynamodb"]["SequenceNumber"] for record in event["Records"]]
            return {"batchItemFailures": [{"itemIdentifier": name} for name in names]}
        return response

    return handle


def losing_answers(app: App, dice: Dice) -> App:
    def serve(event: dict[str, Any], context: Any) -> dict[str, Any]:
        response = app(event, context)
        return problem_response(UnavailableError("the answer was lost")) if dice("answer lost", 0.04) else response

    return serve


def disturb_dynamodb(dice: Dice) -> None:
    """Make clients that are created from now on meet throttling, lost answers and partial results."""

    def throttle(request: Any, **_: Any) -> AWSResponse | None:
        if not dice("DynamoDB throttled", 0.01):
            return None
        body = json.dumps({"__type": "ProvisionedThroughputExceededException"}).encode()
        return AWSResponse(request.url, 400, {}, SimpleNamespace(stream=lambda: [body]))  # type: ignore[arg-type]

    def lose_commit(**_: Any) -> None:
        if dice("DynamoDB committed and timed out", 0.01):
            raise ReadTimeoutError(endpoint_url="")

    def hold_back_reads(parsed: dict[str, Any], **_: Any) -> None:
        for table, rows in parsed.get("Responses", {}).items():
            if rows and dice("DynamoDB left keys unprocessed", 0.02):
                keys = [{name: row[name] for name in ("pk", "sk")} for row in rows[::2]]
                parsed["UnprocessedKeys"] = {table: {"Keys": keys, "ConsistentRead": True}}
                del rows[::2]

    def shorten_page(params: dict[str, Any], **_: Any) -> None:
        if dice("DynamoDB returned a short page", 0.05):
            params["Limit"] = 1

    boto3.setup_default_session()
    assert boto3.DEFAULT_SESSION
    hooks: dict[str, Any] = {
        "before-send.dynamodb": throttle,
        "after-call.dynamodb.TransactWriteItems": lose_commit,
        "after-call.dynamodb.BatchGetItem": hold_back_reads,
        "before-parameter-build.dynamodb.Query": shorten_page,
    }
    for event, hook in hooks.items():
        boto3.DEFAULT_SESSION.events.register(event, hook)
