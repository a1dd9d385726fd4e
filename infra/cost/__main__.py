"""`make bench-cost`."""

import os
from collections.abc import Mapping
from contextlib import ExitStack

import click

from infra import prices
from infra.cost.counting import CountedStack, Usage
from infra.stack.emulator import ministack
from infra.stack.opensearch import opensearch
from infra.stack.processes import OFFLINE
from infra.stack.recorder import Recorder
from infra.stack.template import resources_of, template
from memline.wiring.indexes import NO_OPENSEARCH

_PRICES = {
    "read units": prices.READ_UNIT,
    "write units": prices.WRITE_UNIT,
    "S3 reads": prices.S3_READ,
    "S3 writes": prices.S3_WRITE,
    "api": prices.INVOCATION + prices.GATEWAY_REQUEST,
    "indexer": prices.INVOCATION,
    "sweeper": prices.INVOCATION,
}
_INDEX_BYTES = {"small": 8e9, "medium": 40e9, "production": 130e9}
"""Half of a domain's disk below its alarm, because a rebuild needs a second copy. `production` has a replica too."""

# Assumed, because only AWS can tell. With OpenSearch, the indexer mostly waits for its refresh.
_SECONDS = {"api": 0.1, "indexer": 0.8, "sweeper": 0.2}
_SECONDS_WITHOUT_OPENSEARCH = _SECONDS | {"indexer": 0.3}
_LOG_BYTES, _IDLE_POLLS_A_MINUTE = 600, 15
"""For each invocation, and for each queue that a function reads."""

_MIX = {"add": 0.25, "query": 0.45, "forget": 0.02, "append": 0.18, "read": 0.10}
_MINUTES = 730 * 60


def _price(usage: Usage, seconds: Mapping[str, float]) -> tuple[float, float]:
    """Return the price of the counted requests, and that of the assumed run time and logs."""
    gigabytes, used = template()["Globals"]["Function"]["MemorySize"] / 1024, usage.used
    each = {name: s * gigabytes * prices.GB_SECOND + _LOG_BYTES / 1e9 * prices.LOG_GB for name, s in seconds.items()}
    requests, running = (sum(amount * by.get(what, 0) for what, amount in used.items()) for by in (_PRICES, each))
    return requests, running


def _rounded(amounts: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {amount:,.2f}".removesuffix(".00") for name, amount in amounts.items())


def _report(each: dict[str, Usage], entry_bytes: float | None) -> None:
    """`entry_bytes` is what a memory takes in OpenSearch, or None without it."""
    seconds = _SECONDS if entry_bytes else _SECONDS_WITHOUT_OPENSEARCH
    for name, usage in each.items():
        requests, running = _price(usage, seconds)
        click.echo(f"{name}: {_rounded(usage.used)}; a million: ${requests * 1e6:.2f} + ${running * 1e6:.2f}")
        if name.startswith("add"):
            click.echo(f"    write units: {_rounded(usage.written)}")
    queues = sum("RedrivePolicy" in queue for queue in resources_of("AWS::SQS::Queue").values())
    idle_minute = sum(_price(each["minute"], seconds)) + queues * _IDLE_POLLS_A_MINUTE * prices.SQS_REQUEST
    for operations in (0, 100_000, 1_000_000, 10_000_000):
        times = {name: share * operations for name, share in _MIX.items()}
        indexed = (times["add"] - times["forget"]) * (entry_bytes or 0)
        size = next(size for size, most in _INDEX_BYTES.items() if indexed < most) if entry_bytes else "none"
        table, bucket = (
            sum(each[name].used.get(where, 0) * count for name, count in times.items()) / 1e9
            for where in ("table bytes", "S3 bytes")
        )
        lines = {
            f"OpenSearch={size}": prices.DOMAINS[size],
            "sweeper and polling": _MINUTES * idle_minute,
            "requests": sum(_price(each[name], seconds)[0] * count for name, count in times.items()),
            "run time and logs": sum(_price(each[name], seconds)[1] * count for name, count in times.items()),
            "storage": table * prices.TABLE_GB + bucket * prices.S3_GB,
        }
        chosen = f"alarms {prices.alarms_a_month(size, idle=not operations):.2f}, dashboard {prices.DASHBOARD:.2f}"
        click.echo(f"{operations:,} a month: ${sum(lines.values()):.2f} = {_rounded(lines)}; if chosen, {chosen}")


@click.command()
@click.option("--cold", multiple=True, type=click.IntRange(100), default=(1000, 20_000), show_default=True)
def main(cold: tuple[int, ...]) -> None:
    """Count and price both shapes of the stack, and without OpenSearch a cold query at each `--cold` size."""
    with ExitStack() as stack:
        endpoint = stack.enter_context(ministack())
        os.environ.update(OFFLINE, POWERTOOLS_METRICS_DISABLED="true", AWS_ENDPOINT_URL=endpoint)
        recorder = stack.enter_context(Recorder().open())
        with opensearch() as url:
            counted = CountedStack(recorder, url)
            each, entry_bytes = counted.operations(), counted.opensearch_entry_bytes()
        click.echo(f"With OpenSearch, where a memory takes {entry_bytes:,.0f} bytes")
        _report(each, entry_bytes)
        click.echo("\nWithout OpenSearch")
        counted = CountedStack(recorder, NO_OPENSEARCH)
        _report(counted.operations(), None)
        for memories in sorted(set(cold)):
            click.echo(f"A cold query of {memories:,} memories: {_rounded(counted.cold_query(memories).used)}")


if __name__ == "__main__":
    main()
