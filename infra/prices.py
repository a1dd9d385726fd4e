"""What AWS charges, in US dollars in us-east-1, and what follows for the parts of a stack that cost money when idle."""

from infra.stack.template import nested, resources_of

READ_UNIT, WRITE_UNIT, TABLE_GB = 0.125e-6, 0.625e-6, 0.25 + 0.20
S3_READ, S3_WRITE, S3_GB = 0.4e-6, 5e-6, 0.023
INVOCATION, GATEWAY_REQUEST, GB_SECOND = 0.2e-6, 1e-6, 0.0000166667
SQS_REQUEST, LOG_GB = 0.4e-6, 0.5
ALARM, METRIC, DASHBOARD = 0.1, 0.3, 3.0

_HOURS, _DISK_GB = 730, 0.122

DOMAINS = {
    "none": 0.0,
    "small": _HOURS * 0.036 + 20 * _DISK_GB,
    "medium": _HOURS * 0.178 + 100 * _DISK_GB,
    "production": 3 * (_HOURS * (0.178 + 0.135) + 200 * _DISK_GB),
}
"""A month of each value of the template's `OpenSearch`."""


def alarms_a_month(opensearch: str, *, idle: bool = True) -> float:
    """Return the price of the alarms, with the metrics that the functions then publish."""
    alarms = resources_of("AWS::CloudWatch::Alarm", nested("Monitoring")).values()
    count = sum(opensearch not in ("none", "existing") or alarm["Namespace"] != "AWS/ES" for alarm in alarms)
    return count * ALARM + (5 if idle else 7) * METRIC
