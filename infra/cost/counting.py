"""Runs each kind of operation on the local stack, with the indexer's and the sweeper's share of it."""

import random
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from infra.cost.meter import Meter
from infra.stack.pump import Context, StreamPump
from infra.stack.recorder import Recorder
from infra.stack.template import Deployment
from memline import Client
from memline.adapters.opensearch.index import opensearch_client
from memline.adapters.segments.manifest import manifest_key
from memline.api.app import create_app
from memline.local.transport import InProcessTransport
from memline.service.access import create_key
from memline.service.storage.spaces import find_space
from memline.settings import Settings
from memline.wiring.aws import aws_ports
from memline.workers import functions

BATCH = 100

_REPEATS = 48
"""Enough single adds for their segments to be merged twice over."""
_BATCHES = 4
_WORDS = "green tea red bicycle rent aisle seat peanuts kitten night train office garden winter sister piano".split()  # noqa: SIM905


@dataclass(frozen=True)
class Usage:
    """What one operation uses and leaves behind."""

    used: dict[str, float]
    written: dict[str, float]
    """Its write units, by the kind of item."""


class CountedStack:
    def __init__(self, recorder: Recorder, opensearch_url: str) -> None:
        self._deployment = Deployment(f"memline-{secrets.token_hex(4)}", opensearch_url)
        self._settings = Settings(self._deployment.environment | {"MEMLINE_INDEX_REFRESH": "50ms"})
        self._recorder, self._meter, self._dice = recorder, Meter(), random.Random(1)
        self._ports = aws_ports(self._settings)
        self._declared = {function.name: function for function in self._deployment.functions()}
        indexer = self._counted("indexer", partial(functions.indexer, self._ports))
        self._stream = StreamPump(self._declared["indexer"], indexer)
        self._key = create_key(self._ports.store, 0, "t")
        self._client = self._new_client(create_app(self._ports))

    def operations(self) -> dict[str, Usage]:
        client, text = self._client, self._text
        self._measure(lambda _: client.add("s", [{"id": str(n), "content": text()} for n in range(200)]), 1)
        self._measure(lambda _: client.threads.append("s", "t", [self._message() for _ in range(20)]), 1)
        self._measure(lambda _: client.query("s", text()[:40]), 1)
        sweeper = partial(self._counted("sweeper", functions.sweeper), self._ports, Context(self._declared["sweeper"]))
        return {
            "query": self._measure(lambda _: client.query("s", text()[:40])),
            "add": self._measure(lambda _: client.add("s", text())),
            "add in a batch": self._measure(lambda _: self._add_batch("batches"), _BATCHES, each=BATCH),
            "forget": self._measure(lambda number: client.forget("s", str(number))),
            "append": self._measure(lambda _: client.threads.append("s", "t", self._message())),
            "read": self._measure(lambda _: client.threads.read("s", "t", last=20)),
            "minute": self._measure(lambda _: sweeper(), 5),
        }

    def cold_query(self, memories: int) -> Usage:
        """Grow a space to this size, and ask it in a process that has loaded nothing of it."""
        missing = memories - self._client.stats("cold").memories
        self._measure(lambda _: self._add_batch("cold"), max(missing // BATCH, 1))
        client = self._new_client(create_app(aws_ports(self._settings)))
        return self._measure(lambda _: client.query("cold", self._text()[:40]), 1)

    def opensearch_entry_bytes(self) -> float:
        """Return what a memory takes in OpenSearch, and remove the index."""
        client = opensearch_client(self._settings.required("MEMLINE_OPENSEARCH_URL"))
        own = f"{self._settings.required('MEMLINE_INDEX_PREFIX')}-*"
        client.indices.forcemerge(index=own, max_num_segments=1)
        client.indices.refresh(index=own)
        ((shard,),) = (index["shards"]["0"] for index in client.indices.segments(index=own)["indices"].values())
        size = sum(segment["size_in_bytes"] for segment in shard["segments"].values() if segment["search"])
        entries = client.count(index=own)["count"]
        client.indices.delete(index=own)
        return float(size / entries)

    def _measure(self, operation: Callable[[int], object], repeats: int = _REPEATS, each: int = 1) -> Usage:
        meter, before = self._meter, self._stored_after_recorded_requests()
        meter.used.clear()
        meter.written.clear()
        for number in range(repeats):
            operation(number)
            while self._stream.step():
                pass
            self._clean_segments()
            after = self._stored_after_recorded_requests()
        meter.used.update({name: after[name] - before[name] for name in after})
        used, written = (
            {k: v / repeats / each for k, v in sorted(c.items()) if v} for c in (meter.used, meter.written)
        )
        return Usage(used, written)

    def _stored_after_recorded_requests(self) -> Counter[str]:
        for request in self._recorder.requests:
            self._meter.count(request)
        self._recorder.requests.clear()
        return self._meter.stored

    def _clean_segments(self) -> None:
        """Do now what the sweeper would within minutes. No two forgets share a cleaning, which is the dearest case."""
        store = self._ports.store
        for item in store.get([manifest_key(find_space(store, "t", "s").index_partition.scope)]).values():
            if item.scheduled_at is not None:
                self._recorder.as_function("sweeper", self._ports.index.clean)(item)

    def _counted(self, name: str, handler: Callable[..., Any]) -> Callable[..., Any]:
        def invoke(*arguments: Any) -> Any:
            self._meter.used[name] += 1
            return handler(*arguments)

        return self._recorder.as_function(name, invoke)

    def _new_client(self, app: Callable[..., Any]) -> Client:
        return Client("http://cost", self._key, transport=InProcessTransport(self._counted("api", app)))

    def _add_batch(self, space: str) -> None:
        self._client.add(space, [self._text() for _ in range(BATCH)])

    def _text(self) -> str:
        return " ".join(self._dice.choices(_WORDS, k=50))[:200]

    def _message(self) -> dict[str, str]:
        return {"role": "user", "content": self._text()}
