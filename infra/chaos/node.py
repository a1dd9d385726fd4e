"""One process of the deployment under test. It runs until it is killed."""

import json
import logging
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from infra.chaos.clock import SKEW_SECONDS, SharedClock
from infra.chaos.faults import Dice, EchoingQueue, FlakyModel, disturb_dynamodb, losing_answers, redelivering
from infra.chaos.guards import weakened, weakened_app, weakened_clock
from infra.stack.pump import Function, QueuePump, StreamPump, repeating
from memline.adapters.embedders.caching import CachingRetryingEmbedder
from memline.adapters.embedders.onnx import default_embedder
from memline.domain.time import SECOND
from memline.local.server import Bridge, http_server, listen
from memline.local.workers import Workers
from memline.ports import Ports
from memline.service.dispatch.sweep import sweep
from memline.settings import Settings
from memline.wiring.aws import aws_inbox, aws_ports
from memline.wiring.embedded import open_folder
from memline.workers import functions


@dataclass(frozen=True)
class Node:
    role: str
    """`server` or `workers`."""
    seed: str
    folder: str
    port: int
    without: str | None
    functions: list[dict[str, Any]]
    """On AWS, the functions of the template. None in a data folder."""

    def command(self) -> list[str]:
        return [sys.executable, "-m", "infra.chaos.node", json.dumps(asdict(self))]


def _aws_workers(node: Node, ports: Ports, dice: Dice) -> list[tuple[Callable[[], bool], float]]:
    def sweep_once() -> bool:
        sweep(ports, grace=3 * SECOND)  # The sweeper, with its minutes as seconds.
        return False

    sources: list[tuple[Callable[[], bool], float]] = [(sweep_once, 2)]
    handlers: dict[str, Callable[..., Any]] = {
        "ingest": partial(functions.ingest, ports),
        "indexer": partial(functions.indexer, ports),
        "jobs": partial(functions.jobs, ports),
        "agents": partial(functions.jobs, ports),
        "parser": partial(functions.parser, ports, aws_inbox(Settings())),
    }
    for function in (Function(**fields) for fields in node.functions):
        if handler := handlers.get(function.name):
            # A new stream pump starts at the stream's beginning, so each kill redelivers all of it.
            pump: Callable[..., Any] = StreamPump if function.name == "indexer" else partial(QueuePump, retry_seconds=1)
            sources.append((pump(function, redelivering(handler, dice)).step, 0.2))
    return sources


def main(node: Node) -> None:
    logging.basicConfig(level=logging.ERROR)
    dice = Dice(node.seed, Path(node.folder) / "faults")
    embedder = CachingRetryingEmbedder(cast(Any, FlakyModel(default_embedder(None, 1), dice)))

    def disturbed(ports: Ports) -> Ports:
        return weakened(replace(ports, queue=EchoingQueue(ports.queue, dice)), node.without, dice)

    held, clock = [], SharedClock(Path(node.folder))
    if node.functions:
        Settings().required("AWS_ENDPOINT_URL")  # Without it, boto3 would turn to real AWS.
        disturb_dynamodb(dice)
        ports = disturbed(aws_ports(Settings(), embedder, clock=clock.for_memline()))
        # Their clocks are as far apart as they may be. A request goes to either, and the workers take one.
        instances = [replace(ports, clock=clock.for_memline(side * SKEW_SECONDS / 2)) for side in (-1, 1)]
        if node.role == "workers":
            held = [repeating(*source) for source in _aws_workers(node, dice.random.choice(instances), dice)]
            for source in held:
                source.__enter__()
    else:
        folder = open_folder(Path(node.folder) / "data", embedder, clock=weakened_clock(clock, node.without))
        instances = [ports := disturbed(folder.ports)]
        Workers(replace(folder, ports=ports, queue=cast(Any, ports.queue))).start()
    if node.role == "server":
        apps = [losing_answers(weakened_app(instance, node.without, dice), dice) for instance in instances]
        http_server(Bridge(lambda *request: dice.random.choice(apps)(*request))).run([listen("127.0.0.1", node.port)])
    threading.Event().wait()


if __name__ == "__main__":
    main(Node(**json.loads(sys.argv[1])))
