"""What should be stored, and the verdict on what was read."""

import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

LOST = "acknowledged writes lost"
TWICE = "writes applied twice"
RETURNED = "forgotten memories returned"
CROSSED = "cross-tenant reads"
OUT_OF_STEP = "index entries unlike the store"
UNEXPECTED = "unexpected answers"
COUNTS = (LOST, TWICE, RETURNED, CROSSED, OUT_OF_STEP, UNEXPECTED)


@dataclass
class Expected:
    """One id. Only its owner writes to it, and repeats each write until it is acknowledged, so this is exact."""

    version: int = 0
    content: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    forgotten_after: float | None = None
    """A time, by the wall clock, just before it was last forgotten."""
    queued: bool = False
    """Whether an event may change it at any moment."""


class Verdict:
    """Shared by all clients."""

    def __init__(self) -> None:
        self.findings: dict[str, list[str]] = {count: [] for count in COUNTS}
        self.operations: Counter[str] = Counter()
        self.increments: Counter[str] = Counter()
        self.compared = 0
        """Memories that were looked for in the index at the end."""
        self._gone_since: dict[str, float] = {}
        self._lock = threading.Lock()

    def found(self, count: str, what: str) -> None:
        self.findings[count].append(what)

    def count(self, counter: Counter[str], name: str) -> None:
        with self._lock:
            counter[name] += 1

    def bury(self, content: str | None) -> None:
        """From now on, no read by anyone may return this text."""
        if content:
            self._gone_since.setdefault(content, time.monotonic())

    def check_anyones(self, tenant: str, memory: dict[str, Any], read_began: float) -> None:
        if not memory["content"].startswith(f"{tenant} "):
            self.found(CROSSED, f"{tenant} read {memory['content']!r}")
        elif self._gone_since.get(memory["content"], math.inf) < read_began:
            self.found(RETURNED, repr(memory["content"]))

    def check_own(self, name: str, expected: Expected, memory: dict[str, Any] | None) -> None:
        if expected.queued:
            return
        if memory is None:
            if expected.content:
                self.found(LOST, f"{name} is missing")
        elif expected.content is None:
            self.found(RETURNED, f"{name} is back as {memory['content']!r}")
        elif (memory["content"], memory["metadata"]) != (expected.content, expected.metadata):
            self.found(LOST, f"{name} is {memory['content']!r}, not {expected.content!r} with its metadata")
        else:
            self.check_number(f"the version of {name}", expected.version, memory["version"])

    def check_number(self, what: str, expected: int, actual: int) -> None:
        if actual != expected:
            self.found(TWICE if actual > expected else LOST, f"{what} is {actual}, not {expected}")
