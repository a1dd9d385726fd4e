"""SQS and DynamoDB stream batches. Only the records that failed are delivered again."""

import logging
from collections.abc import Callable
from typing import Any

from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    SqsFifoPartialProcessor,
    process_partial_response,
)
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import DynamoDBRecord
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from memline.domain.errors import UnavailableError
from memline.ports import Ports
from memline.ports.queue import Queue, QueueMessage
from memline.ports.store import Key
from memline.service.indexing.indexer import process_outbox
from memline.service.reporting import log_failure
from memline.service.storage.keys import Prefix
from memline.service.storage.queue_messages import first_arrival

logger = logging.getLogger(__name__)


def consume_queue(
    queue: Queue, event: dict[str, Any], consume: Callable[[QueueMessage], None]
) -> PartialItemFailureResponse:
    """Hand each message over in order. A failure holds back the rest of its own group, and no other."""

    def handle(record: SQSRecord) -> None:
        try:
            consume(_queue_message(record.raw_event))
        except Exception as error:
            log_failure(logger, "A message will be delivered again", error)
            raise

    processor = SqsFifoPartialProcessor(skip_group_on_error=True)
    processor.raise_on_entire_batch_failure = False
    response = process_partial_response(event, handle, processor)
    # Postpone those that were held back too: a group is blocked for as long as any of its messages is invisible.
    failed = {failure["itemIdentifier"] for failure in response["batchItemFailures"]}
    try:
        for record in event["Records"]:
            if record["messageId"] in failed:
                queue.postpone(_queue_message(record))
    except UnavailableError as error:
        log_failure(logger, "A message waits out its visibility timeout", error)
    return response


def _queue_message(record: dict[str, Any]) -> QueueMessage:
    attributes = record["attributes"]
    return QueueMessage(
        record["messageId"],
        record["body"],
        first_arrival(attributes),
        int(attributes["ApproximateReceiveCount"]),
        source=record.get("eventSourceARN", ""),
        receipt=record.get("receiptHandle", ""),
    )


def consume_stream(ports: Ports, event: dict[str, Any], should_stop: Callable[[], bool]) -> PartialItemFailureResponse:
    """Process all of the batch's outbox entries together, then report those that remain as failed."""

    def key_of(record: DynamoDBRecord) -> Key:
        assert record.dynamodb
        return Key(record.dynamodb.keys["pk"], record.dynamodb.keys["sk"])

    keys = {key_of(DynamoDBRecord(record)) for record in event["Records"]}
    remaining = process_outbox(
        ports, [key for key in keys if key.partition.startswith(f"{Prefix.OUTBOX}|")], should_stop
    )

    def handle(record: DynamoDBRecord) -> None:
        if key_of(record) in remaining:
            raise UnavailableError("the memory is still pending")

    processor = BatchProcessor(EventType.DynamoDBStreams, raise_on_entire_batch_failure=False)
    return process_partial_response(event, handle, processor)
