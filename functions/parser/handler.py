"""Reads documents, and takes files from the inbox. Only this function has the parsers."""

from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.typing import LambdaContext

from memline.settings import Settings
from memline.wiring.aws import aws_inbox, aws_ports
from memline.workers import functions

logger = functions.function_logger()
ports, inbox = aws_ports(Settings()), aws_inbox(Settings())


@logger.inject_lambda_context
def lambda_handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    return functions.parser(ports, inbox, event, context)
