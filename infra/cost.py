"""`make bench-cost`: counts the requests of each kind of operation on the local stack, and prices a month of them."""

import math
import os
import random
import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from infra.stack.emulator import ministack
from infra.stack.opensearch import opensearch
from infra.stack.processes import OFFLINE
from infra.stack.pump import Context, StreamPump
from infra.stack.recorder import Recorder, Request
from infra.stack.template import Deployment, nested, resources_of, template
from memline import Client
from memline.adapters.opensearch.index import opensearch_client
from memline.api.app import create_app
from memline.local.transport import InProcessTransport
from memline.service.access import create_key
from memline.settings import Settings
from memline.wiring.aws import aws_ports
from memline.workers import functions

# US dollars, us-east-1.
PRICES = {"read units": 0.125e-6, "write units": 0.625e-6, "api": 1.2e-6, "indexer": 0.2e-6, "sweeper": 0.2e-6}
GB_SECOND, SQS_REQUEST, LOG_GB, TABLE_GB = 0.0000166667, 0.4e-6, 0.5, 0.25 + 0.20
ALARM, METRIC, DASHBOARD = 0.1, 0.3, 3.0
SMALL_DOMAIN, PRODUCTION_DOMAIN = 730 * 0.036 + 20 * 0.122, 3 * (730 * (0.178 + 0.135) + 200 * 0.122)
SMALL_INDEX_BYTES = 8e9
"""Half of the small domain's disk below its alarm, because a rebuild needs a second copy."""

# Assumed, because only AWS can tell. The indexer mostly waits for OpenSearch's refresh.
SECONDS = {"api": 0.1, "indexer": 0.8, "sweeper": 0.2}
LOG_BYTES, IDLE_POLLS_A_MINUTE = 600, 15
"""For each invocation, and for each queue that a function reads."""

MIX = {"add": 0.25, "query": 0.45, "forget": 0.02, "append": 0.18, "read": 0.10}
_MINUTES, _REPEATS = 730 * 60, 20
_WORDS = "green tea red bicycle rent aisle seat peanuts kitten night train office garden winter sister piano".split()  # noqa: SIM905


def _size(row: dict[str, Any]) -> int:
    return sum(len(name) + len(next(iter(value.values()))) for name, value in row.items())


def units(request: Request, sizes: dict[str, tuple[int, bool]]) -> Counter[str]:
    """Apply DynamoDB's rules. `sizes` follows each item's size, and whether the secondary index has it."""
    used, given, answer = Counter[str](), request.parameters, request.answer
    if request.service != "dynamodb":
        used[request.service] += 1
    elif request.operation == "BatchGetItem":
        ((table, asked),) = given["RequestItems"].items()
        rows = answer["Responses"].get(table, [])
        used["read units"] += sum(math.ceil(_size(row) / 4096) for row in rows) + len(asked["Keys"]) - len(rows)
    elif request.operation == "Query":
        used["read units"] += max(math.ceil(sum(map(_size, answer.get("Items", []))) / 4096), 1)
    else:
        for kind, action in (pair for entry in given["TransactItems"] for pair in entry.items()):
            row = action.get("Item") or action["Key"]
            key = f"{row['pk']} {row['sk']}"
            old = sizes.get(key, (1, False))
            sizes[key] = new = {"Put": (_size(row), "due" in row), "Delete": (0, False)}.get(kind, old)
            index_writes = [old[1], new[1]].count(True) if old != new else 0
            used["write units"] += 2 * max(math.ceil(max(old[0], new[0]) / 1024), 1) + index_writes
    return used


def count() -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    """Return what one of each operation uses, and the bytes that it leaves in the table."""
    with ExitStack() as stack:
        os.environ.update(
            OFFLINE, POWERTOOLS_METRICS_DISABLED="true", AWS_ENDPOINT_URL=stack.enter_context(ministack())
        )
        recorder = stack.enter_context(Recorder().open())
        deployment = Deployment(f"memline-{secrets.token_hex(4)}", stack.enter_context(opensearch()))
        ports = aws_ports(Settings(deployment.environment | {"MEMLINE_INDEX_REFRESH": "50ms"}))
        declared, used = {function.name: function for function in deployment.functions()}, Counter[str]()

        def counted(name: str, handler: Callable[..., Any]) -> Callable[..., Any]:
            def invoke(*arguments: Any) -> Any:
                used[name] += 1
                return handler(*arguments)

            return recorder.as_function(name, invoke)

        stream = StreamPump(declared["indexer"], counted("indexer", partial(functions.indexer, ports)))
        transport = InProcessTransport(counted("api", create_app(ports)))
        client, dice = Client("http://cost", create_key(ports.store, 0, "t"), transport=transport), random.Random(1)

        def text() -> str:
            return " ".join(dice.choices(_WORDS, k=50))[:200]

        client.add("s", [{"id": str(number), "content": text()} for number in range(200)])
        client.threads.append("s", "t", [{"role": "user", "content": text()} for _ in range(20)])
        operations: dict[str, Callable[[int], object]] = {
            "setting up": lambda _: None,
            "add": lambda _: client.add("s", text()),
            "query": lambda _: client.query("s", text()[:40]),
            "forget": lambda number: client.forget("s", str(number)),
            "append": lambda _: client.threads.append("s", "t", {"role": "user", "content": text()}),
            "read": lambda _: client.threads.read("s", "t", last=20),
            "minute": lambda _: counted("sweeper", functions.sweeper)(ports, Context(declared["sweeper"])),
        }
        sizes: dict[str, tuple[int, bool]] = {}
        each, left = {}, {}
        for name, operation in operations.items():
            before = sum(size + 100 for size, _ in sizes.values() if size)
            for number in range(_REPEATS):
                operation(number)
                while stream.step():
                    pass
            for request in recorder.requests:
                used.update(units(request, sizes))
            each[name] = {what: amount / _REPEATS for what, amount in sorted(used.items())}
            left[name] = (sum(size + 100 for size, _ in sizes.values() if size) - before) / _REPEATS
            used.clear()
            recorder.requests.clear()
        del each["setting up"]
        left["index"] = _entry_bytes(deployment)
        return each, left


def _entry_bytes(deployment: Deployment) -> float:
    """Return what a memory takes in OpenSearch, and remove the index."""
    client = opensearch_client(deployment.environment["MEMLINE_OPENSEARCH_URL"])
    own = f"{deployment.environment['MEMLINE_INDEX_PREFIX']}-*"
    client.indices.forcemerge(index=own, max_num_segments=1)
    client.indices.refresh(index=own)
    shards = [
        shard for index in client.indices.segments(index=own)["indices"].values() for shard in index["shards"]["0"]
    ]
    size = sum(segment["size_in_bytes"] for segment in shards[0]["segments"].values() if segment["search"])
    entries = client.count(index=own)["count"]
    client.indices.delete(index=own)
    return float(size / entries)


def price(used: dict[str, float]) -> tuple[float, float]:
    """Return the price of the counted requests, and that of the assumed run time and logs."""
    gigabytes = template()["Globals"]["Function"]["MemorySize"] / 1024
    running = (
        used.get(name, 0) * (s * gigabytes * GB_SECOND + LOG_BYTES / 1e9 * LOG_GB) for name, s in SECONDS.items()
    )
    return sum(amount * PRICES.get(what, 0) for what, amount in used.items()), sum(running)


def main() -> None:
    each, left = count()
    for name, used in each.items():
        requests, running = price(used)
        print(
            f"{name:7} {used}, leaves {left[name]:.0f} bytes; a million: ${requests * 1e6:.2f} + ${running * 1e6:.2f}"
        )
    print(f"A memory takes {left['index']:.0f} bytes in the index.")
    queues = sum("RedrivePolicy" in queue for queue in resources_of("AWS::SQS::Queue").values())
    alarms = len(resources_of("AWS::CloudWatch::Alarm", nested("Monitoring")))
    for operations in (0, 100_000, 10_000_000):
        prices = [(price(each[name]), share * operations) for name, share in MIX.items()]
        indexed = operations * (MIX["add"] - MIX["forget"]) * left["index"]
        lines = {
            "OpenSearch": SMALL_DOMAIN if indexed < SMALL_INDEX_BYTES else PRODUCTION_DOMAIN,
            "monitoring": alarms * ALARM + DASHBOARD + (7 if operations else 5) * METRIC,
            "sweeper and polling": _MINUTES * (sum(price(each["minute"])) + queues * IDLE_POLLS_A_MINUTE * SQS_REQUEST),
            "requests": sum(one[0] * times for one, times in prices),
            "run time and logs": sum(one[1] * times for one, times in prices),
            "storage": sum(left[name] * share for name, share in MIX.items()) * operations / 1e9 * TABLE_GB,
        }
        print(f"{operations:,}: ${sum(lines.values()):.2f} =", ", ".join(f"{n} {v:.2f}" for n, v in lines.items()))


if __name__ == "__main__":
    main()
