"""The back ends as the run sees them: processes to kill, a store, and what the index holds."""

import os
import secrets
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from infra.chaos.clock import SharedClock
from infra.chaos.node import Node
from infra.chaos.segments import all_segment_entries
from infra.stack.emulator import ministack
from infra.stack.opensearch import local_node
from infra.stack.processes import OFFLINE, ROOT, free_port
from infra.stack.template import Deployment
from memline.adapters.opensearch.index import opensearch_client
from memline.ports import Ports
from memline.settings import Settings
from memline.wiring.aws import aws_ports
from memline.wiring.embedded import open_folder
from memline.wiring.indexes import NO_OPENSEARCH

_QUEUES = ("EventsQueue", "JobsQueue", "DocumentsQueue", "AgentsQueue")


@dataclass
class Target:
    ports: Ports
    indexed: Callable[[], dict[str, int]]
    """Returns the sequence number of every entry by its ref, read past Memline's own search."""
    stored_bytes: Callable[[], bytes]
    """Returns every file of the folder, or every item of the table and object of the bucket."""
    environment: dict[str, str] = field(default_factory=dict)
    functions: list[dict[str, Any]] = field(default_factory=list)
    restart_opensearch: Callable[[], None] | None = None


class Process:
    def __init__(self, node: Node, environment: dict[str, str]) -> None:
        self._node, self._environment, self._starts = node, environment, 0
        self._start()

    def _start(self) -> None:
        self._starts += 1
        command = replace(self._node, seed=f"{self._node.seed} {self._starts}").command()
        with (Path(self._node.folder) / "log").open("ab") as log:
            self._process = subprocess.Popen(command, cwd=ROOT, env=self._environment, stdout=log, stderr=log)

    def keep_alive(self) -> None:
        """A fault can stop a start, as it can on Lambda."""
        if self._process.poll() is not None:
            self._start()

    def close(self) -> None:
        process = self._process  # Another thread may start the next one at once.
        process.kill()
        process.wait()


@contextmanager
def embedded(folder: Path, clock: SharedClock) -> Iterator[Target]:
    def stored_bytes() -> bytes:
        # In another process, because closing a file would drop the locks that SQLite holds on it in this one.
        files = [path for path in (folder / "data").rglob("*") if path.is_file()]
        return subprocess.run(["cat", *files], capture_output=True, check=True).stdout

    opened = open_folder(folder / "data", clock=clock.for_memline())
    with closing(opened.database):
        yield Target(opened.ports, partial(all_segment_entries, opened.store), stored_bytes)


@contextmanager
def aws(folder: Path, clock: SharedClock, *, with_opensearch: bool = True) -> Iterator[Target]:
    """A server at OPENSEARCH_URL is someone else's, and is not restarted."""
    with ExitStack() as stack:
        os.environ.update(OFFLINE)
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or stack.enter_context(ministack())
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        search, port, given = stack.enter_context(ExitStack()), free_port(), os.environ.get("OPENSEARCH_URL")

        def start_opensearch() -> str:
            search.close()
            folder.chmod(0o755)
            (folder / "opensearch").mkdir(exist_ok=True)
            return search.enter_context(local_node(folder / "opensearch", port))

        def restart() -> None:
            start_opensearch()

        url = (given or start_opensearch()) if with_opensearch else NO_OPENSEARCH
        name = f"memline-chaos-{secrets.token_hex(4)}"
        deployment = Deployment(name, url)
        for queue in _QUEUES:  # How long a killed worker's messages stay away.
            deployment.sqs.set_queue_attributes(
                QueueUrl=deployment.values[queue], Attributes={"VisibilityTimeout": "10"}
            )

        def indexed() -> dict[str, int]:
            client = opensearch_client(url)
            client.indices.refresh(index=f"{name}-*")
            hits = client.search(index=f"{name}-*", body={"size": 10_000, "version": True})["hits"]["hits"]
            return {hit["_id"]: hit["_version"] for hit in hits}

        def stored_bytes() -> bytes:
            table, bucket = deployment.values["Table"], deployment.values["Bucket"]
            rows = list(deployment.dynamodb.get_paginator("scan").paginate(TableName=table))
            bodies = []
            for page in deployment.s3.get_paginator("list_objects_v2").paginate(Bucket=bucket):
                for entry in page.get("Contents", ()):
                    with suppress(deployment.s3.exceptions.NoSuchKey):  # It has just been removed.
                        bodies.append(deployment.s3.get_object(Bucket=bucket, Key=entry["Key"])["Body"].read())
            return b"\n".join([repr(rows).encode(), *bodies])

        timing = {"MEMLINE_INDEX_REFRESH": "200ms"}
        ports = aws_ports(Settings(deployment.environment | timing), clock=clock.for_memline())
        yield Target(
            ports,
            indexed if with_opensearch else partial(all_segment_entries, ports.store),
            stored_bytes,
            deployment.environment | timing | {"POWERTOOLS_METRICS_DISABLED": "true", "AWS_ENDPOINT_URL": endpoint},
            [asdict(function) for function in deployment.functions()],
            restart if with_opensearch and not given else None,
        )


TARGETS: dict[str, Callable[[Path, SharedClock], AbstractContextManager[Target]]] = {
    "embedded": embedded,
    "aws": aws,
    "serverless": partial(aws, with_opensearch=False),
}
