"""`make load`: `memline serve` under steady clients, and then under more than it can take. Needs Linux's /proc."""

import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from infra.stack.processes import OFFLINE
from memline.local.server import THREADS, WAITING

_GROWTH_ALLOWED = 0.05
_ANSWER_SECONDS = 60
_TOPICS = ("green tea", "a red bicycle", "the rent", "an aisle seat", "peanuts", "a kitten", "the night train")


class Connection:
    """Plain HTTP/1.1, because a full client would take more of the machine than the server does."""

    def __init__(self, streams: tuple[asyncio.StreamReader, asyncio.StreamWriter], key: str) -> None:
        (self._reader, self.writer), self._key = streams, key

    async def post(self, path: str, body: object) -> int:
        data = json.dumps(body)
        head = f"POST /v1/spaces/{path} HTTP/1.1\r\nHost: load\r\nAuthorization: Bearer {self._key}\r\n"
        self.writer.write(f"{head}Content-Length: {len(data)}\r\n\r\n{data}".encode())
        async with asyncio.timeout(_ANSWER_SECONDS):
            answer = await self._reader.readuntil(b"\r\n\r\n")
            await self._reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", answer)[0]))
        return int(answer.split()[1])


async def _steady(connection: Connection, number: int, until: float, statuses: Counter[int], took: list[float]) -> None:
    """Ids and texts repeat, so the data stops growing and any growth of the server is its own."""
    dice = random.Random(number)
    while (began := time.monotonic()) < until:
        id, text = str(dice.randrange(20)), f"Note {dice.randrange(50)} is about {dice.choice(_TOPICS)}"
        requests: dict[str, object] = {
            "query": {"text": text},
            "memories": {"memories": [{"id": id, "content": text}]},
            "memories/get": {"ids": [id]},
            "forget": {"ids": [id]},
        }
        (route,) = dice.choices(list(requests), (5, 3, 1, 1))
        statuses[await connection.post(f"space-{number % 8}/{route}", requests[route])] += 1
        took.append(time.monotonic() - began)


def _resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000


async def _measure(port: int, key: str, pid: int, clients: int, seconds: int) -> bool:
    async def connect(count: int) -> list[Connection]:
        return [Connection(await asyncio.open_connection("127.0.0.1", port), key) for _ in range(count)]

    statuses, until = Counter[int](), time.monotonic() + seconds
    took: list[float] = []
    running = asyncio.gather(*(_steady(c, n, until, statuses, took) for n, c in enumerate(await connect(clients))))
    memory = []
    while not (await asyncio.wait([running], timeout=seconds / 60))[0]:
        memory.append(_resident_mb(pid))
    await running
    middle, last = (statistics.mean(memory[len(memory) * n // 3 : len(memory) * (n + 1) // 3]) for n in (1, 2))
    errors, cuts = sum(count for status, count in statuses.items() if status >= 300), statistics.quantiles(took, n=100)
    click.echo(f"{clients} clients for {seconds} s: {statuses.total():,} requests, {errors} errors")
    click.echo(f"  latency: median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms")
    click.echo(f"  memory: {middle:.0f} MB in the middle third, {last:.0f} MB in the last")

    crowd = await connect(3 * (THREADS + WAITING))
    burst = Counter(await asyncio.gather(*(c.post("space-0/query", {"text": f"tea {n}"}) for n, c in enumerate(crowd))))
    after = await (await connect(1))[0].post("space-0/query", {"text": "tea"})
    click.echo(f"{len(crowd)} requests at once: {dict(sorted(burst.items()))} by status; the next one got {after}")
    return not errors and last < middle * (1 + _GROWTH_ALLOWED) and burst.keys() == {200, 429} and after == 200


@click.command()
@click.option("--clients", type=click.IntRange(1), default=32, show_default=True)
@click.option("--seconds", type=click.IntRange(3), default=60, show_default=True)
def main(clients: int, seconds: int) -> None:
    """Fail on any error, on memory that grows by 5%, or on a burst that gets anything but 200 and 429."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "memline", "serve", "--data", folder, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | OFFLINE) as server:
            try:
                assert server.stdout
                printed = "".join(server.stdout.readline() for _ in range(5))
                port, key = re.findall(r"127.0.0.1:(\d+)", printed)[0], re.findall(r"ml_\w+", printed)[0]
                passed = asyncio.run(_measure(int(port), key, server.pid, clients, seconds))
            finally:
                server.terminate()
    sys.exit(not passed)


if __name__ == "__main__":
    main()
