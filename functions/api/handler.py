"""The HTTP API, and MCP."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from memline.app import create_app_with_mcp
from memline.settings import Settings
from memline.wiring.aws import aws_ports
from memline.workers import functions

logger = functions.function_logger()
app = create_app_with_mcp(aws_ports(Settings()))


@logger.inject_lambda_context
def lambda_handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return app(event, context)
