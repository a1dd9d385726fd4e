"""What an append and a read of the last messages cost, on a short thread and on a long one."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any

import boto3
import click

import memline
from infra.stack.emulator import ministack
from infra.stack.processes import OFFLINE
from infra.stack.template import Deployment
from memline.api.app import create_app
from memline.local.transport import InProcessTransport
from memline.service.access import DEFAULT_TENANT, create_key
from memline.settings import Settings
from memline.wiring.aws import aws_ports

_SPACE = "bench"
_LAST = 20
_SHORT = 10
_MESSAGE = {"role": "user", "content": "Could you find me a later flight, with an aisle seat? " * 4}
_FILL_BATCH = 50
"""Fits one transaction, so that the thread is stored as if it had grown turn by turn."""


def append(client: memline.Client, thread: str, length: int) -> None:
    if client.threads.append(_SPACE, thread, _MESSAGE).last_seq != length + 1:
        raise SystemExit(f"The thread {thread} should have held {length} messages")


def read_last(client: memline.Client, thread: str, length: int) -> None:
    found = [message.seq for message in client.threads.read(_SPACE, thread, last=_LAST)]
    if found != list(range(1, length + 1)[-_LAST:]):
        raise SystemExit(f"The thread {thread} gave the messages {found}")


_OPERATIONS: dict[str, Callable[[memline.Client, str, int], None]] = {"append": append, f"last={_LAST}": read_last}


def fill(client: memline.Client, lengths: list[int]) -> dict[str, int]:
    """Return each thread's length by its name. The names are equally long, so that they weigh the same."""
    threads = {f"t{number}": length for number, length in enumerate(lengths)}
    for thread, length in threads.items():
        for done in range(0, length, _FILL_BATCH):
            client.threads.append(_SPACE, thread, [_MESSAGE] * min(_FILL_BATCH, length - done))
    return threads


def report_times(lengths: list[int], rounds: int) -> None:
    seconds: dict[tuple[str, int], list[float]] = {(name, length): [] for name in _OPERATIONS for length in lengths}
    with (
        tempfile.TemporaryDirectory(prefix="memline-") as folder,
        memline.connect(folder, embedder="hashing") as client,
    ):
        threads = list(fill(client, lengths).items())
        for _ in range(rounds):
            # The threads take turns, also at going first, so that the machine's load falls on all alike.
            threads.append(threads.pop(0))
            for thread, length in threads:
                for name, operation in _OPERATIONS.items():
                    start = time.perf_counter()
                    operation(client, thread, length)
                    seconds[name, length].append(time.perf_counter() - start)
                    if operation is append:
                        client.threads.pop(_SPACE, thread)
    click.echo(f"Embedded, median of {rounds}\n{'call':<10}{'messages':>10}{'ms':>8}{f'/ at {_SHORT}':>10}")
    for (name, length), times in seconds.items():
        ratio = median(times) / median(seconds[name, _SHORT])
        click.echo(f"{name:<10}{length:>10,}{median(times) * 1000:>8.2f}{ratio:>10.2f}")


@dataclass
class Traffic:
    """DynamoDB requests, and the bytes of their HTTP bodies."""

    requests: int = 0
    sent: int = 0
    received: int = 0

    def on_send(self, request: Any, **_: Any) -> None:
        self.requests += 1
        self.sent += len(request.body)

    def on_answer(self, http_response: Any, **_: Any) -> None:
        self.received += len(http_response.content)


@contextmanager
def metered_client(traffic: Traffic) -> Iterator[memline.Client]:
    """The API on the stack's table. No worker runs, so all that is counted belongs to the call."""
    with ExitStack() as stack:
        os.environ.update(OFFLINE, POWERTOOLS_METRICS_DISABLED="true")
        os.environ["AWS_ENDPOINT_URL"] = stack.enter_context(ministack())
        # Threads use no index, so none is started.
        deployment = Deployment("memline-bench", "http://127.0.0.1:1", Embedder="hashing")
        session = boto3.DEFAULT_SESSION = boto3.Session()
        session.events.register("before-send.dynamodb", traffic.on_send)
        session.events.register("after-call.dynamodb", traffic.on_answer)
        ports = aws_ports(Settings(deployment.environment))
        key = create_key(ports.store, ports.clock.now(), DEFAULT_TENANT)
        yield stack.enter_context(memline.Client("http://bench", key, transport=InProcessTransport(create_app(ports))))


def report_traffic(lengths: list[int]) -> None:
    with metered_client(traffic := Traffic()) as client:
        threads = fill(client, lengths)
        click.echo(f"DynamoDB, one call\n{'call':<10}{'messages':>10}{'requests':>10}{'bytes out':>11}{'bytes in':>10}")
        for name, operation in reversed(_OPERATIONS.items()):  # Reads first: an append changes the length.
            for thread, length in threads.items():
                traffic.requests = traffic.sent = traffic.received = 0
                operation(client, thread, length)
                click.echo(f"{name:<10}{length:>10,}{traffic.requests:>10}{traffic.sent:>11,}{traffic.received:>10,}")


@click.command()
@click.option("--messages", type=click.IntRange(_LAST + 1), default=10_000, help="The length of the long thread.")
@click.option("--rounds", type=click.IntRange(1), default=300, help="How often each call is timed.")
@click.option("--backend", type=click.Choice(["embedded", "stack"]), help="Only one of the two.")
def main(messages: int, rounds: int, backend: str | None) -> None:
    # The shortest thread has too few messages to fill a read, so one that just does is measured too.
    lengths = [_SHORT, _LAST, messages]
    if backend != "stack":
        report_times(lengths, rounds)
    if backend != "embedded":
        report_traffic(lengths)


if __name__ == "__main__":
    main()
