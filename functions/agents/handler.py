"""Work that waits for other servers: agents' turns, summaries and webhooks."""

from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.typing import LambdaContext

from memline.settings import Settings
from memline.wiring.aws import aws_ports
from memline.workers import functions

logger = functions.function_logger()
ports = aws_ports(Settings())


@logger.inject_lambda_context
def lambda_handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    return functions.jobs(ports, event, context)
