"""Delivers queue and stream batches by Lambda's rules, which no emulator follows for streams."""

import json
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from infra.stack.emulator import shared_client

Handler = Callable[[dict[str, Any], Any], Any]
Record = dict[str, Any]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Function:
    name: str
    """Its folder under functions/."""
    timeout: int
    source: str | None
    """SQS, DynamoDB or Schedule."""
    mapping: dict[str, Any]


def _queue_url(sqs: Any, arn: str) -> str:
    return str(sqs.get_queue_url(QueueName=arn.rpartition(":")[2])["QueueUrl"])


class Context:
    function_version = "$LATEST"
    memory_limit_in_mb = 1769

    def __init__(self, function: Function) -> None:
        self.function_name = function.name
        self.invoked_function_arn = f"arn:aws:lambda:us-east-1:000000000000:function:{function.name}"
        self.aws_request_id = str(uuid.uuid4())
        self._deadline = time.monotonic() + function.timeout

    def get_remaining_time_in_millis(self) -> int:
        return int((self._deadline - time.monotonic()) * 1000)


def _invoke(function: Function, handler: Handler, records: list[Record], ids: list[str]) -> set[str] | None:
    """Return the ids that the handler reports as failed, or None if the invocation as a whole failed."""
    try:
        response = handler({"Records": records}, Context(function))
    except Exception:
        logger.exception("The function %s raised", function.name)
        return None
    if "ReportBatchItemFailures" not in function.mapping.get("FunctionResponseTypes", ()):
        return set()
    failed = {failure.get("itemIdentifier") for failure in (response or {}).get("batchItemFailures") or ()}
    return failed if failed <= set(ids) else None


class QueuePump:
    """As on AWS, a failed message stays invisible until its timeout ends, unless the function has shortened that."""

    def __init__(self, function: Function, handler: Handler, *, retry_seconds: int | None = None) -> None:
        """`retry_seconds` overrides that wait, for a test that cannot sit through it."""
        self._sqs, self._function, self._handler = shared_client("sqs"), function, handler
        self._retry_seconds = retry_seconds
        self._url = _queue_url(self._sqs, function.mapping["Queue"])

    def step(self) -> bool:
        """Deliver one batch, and say whether there was one."""
        messages = self._sqs.receive_message(
            QueueUrl=self._url, MaxNumberOfMessages=self._function.mapping["BatchSize"], AttributeNames=["All"]
        ).get("Messages", [])
        if not messages:
            return False
        failed = _invoke(
            self._function, self._handler, list(map(self._record, messages)), [m["MessageId"] for m in messages]
        )
        for message in messages:
            receipt = {"QueueUrl": self._url, "ReceiptHandle": message["ReceiptHandle"]}
            if failed is not None and message["MessageId"] not in failed:
                self._sqs.delete_message(**receipt)
            elif self._retry_seconds is not None:
                self._sqs.change_message_visibility(**receipt, VisibilityTimeout=self._retry_seconds)
        return True

    def _record(self, message: dict[str, Any]) -> Record:
        return {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "attributes": message["Attributes"],
            "messageAttributes": {},
            "eventSource": "aws:sqs",
            "eventSourceARN": self._function.mapping["Queue"],
        }


class StreamPump:
    def __init__(self, function: Function, handler: Handler) -> None:
        self._function, self._handler, self._mapping = function, handler, function.mapping
        self._streams, self._sqs = shared_client("dynamodbstreams"), shared_client("sqs")
        self._patterns = [json.loads(found["Pattern"]) for found in self._mapping["FilterCriteria"]["Filters"]]
        stream = {"StreamArn": self._mapping["Stream"]}
        self._iterators = [
            self._streams.get_shard_iterator(
                **stream, ShardId=shard["ShardId"], ShardIteratorType=self._mapping["StartingPosition"]
            )["ShardIterator"]
            for shard in self._streams.describe_stream(**stream)["StreamDescription"]["Shards"]
        ]

    def step(self) -> bool:
        """Deliver what each shard has, and say whether there was anything."""
        found = False
        for shard, iterator in enumerate(self._iterators):
            answer = self._streams.get_records(ShardIterator=iterator, Limit=1000)
            records = json.loads(json.dumps(answer["Records"], default=lambda moment: moment.timestamp()))
            wanted = [record for record in records if any(_fits(pattern, record) for pattern in self._patterns)]
            for start in range(0, len(wanted), self._mapping["BatchSize"]):
                self.deliver(wanted[start : start + self._mapping["BatchSize"]])
            self._iterators[shard] = answer["NextShardIterator"]
            found |= bool(records)
        return found

    def deliver(self, records: list[Record], retries: int = 0) -> None:
        numbers = [record["dynamodb"]["SequenceNumber"] for record in records]
        failed = _invoke(self._function, self._handler, records, numbers)
        if failed is None and len(records) > 1 and self._mapping["BisectBatchOnFunctionError"]:
            for half in (records[: len(records) // 2], records[len(records) // 2 :]):
                self.deliver(half, retries)
        elif failed is None or failed:
            # Everything from the first failure on comes again, successes included.
            first = min(map(numbers.index, failed or numbers))
            if retries < self._mapping["MaximumRetryAttempts"]:
                self.deliver(records[first:], retries + 1)
            else:
                self._give_up(numbers[first:])

    def _give_up(self, numbers: list[str]) -> None:
        batch = {"startSequenceNumber": numbers[0], "endSequenceNumber": numbers[-1], "batchSize": len(numbers)}
        url = _queue_url(self._sqs, self._mapping["DestinationConfig"]["OnFailure"]["Destination"])
        self._sqs.send_message(QueueUrl=url, MessageBody=json.dumps({"DDBStreamBatchInfo": batch}))


@contextmanager
def repeating(step: Callable[[], bool], idle_seconds: float) -> Iterator[None]:
    stopping = threading.Event()

    def loop() -> None:
        busy = True
        while not stopping.wait(0 if busy else idle_seconds):
            try:
                busy = step()
            except Exception:
                logger.exception("An event source failed, and will try again")
                busy = False

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _fits(pattern: Any, value: Any) -> bool:
    """Lambda's event filtering, as far as the template uses it: exact values and prefixes."""
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(_fits(child, value.get(key)) for key, child in pattern.items())
    return any(str(value).startswith(rule["prefix"]) if isinstance(rule, dict) else rule == value for rule in pattern)
