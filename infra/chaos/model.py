"""What should be stored, and the verdict on what was read."""

import math
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

LOST = "acknowledged writes lost"
TWICE = "writes applied twice"
RETURNED = "forgotten texts returned"
SENT = "forgotten texts sent to the model"
KEPT = "forgotten texts left in storage"
CROSSED = "cross-tenant reads"
OUT_OF_STEP = "index entries unlike the store"
UNEXPECTED = "unexpected answers"
COUNTS = (LOST, TWICE, RETURNED, SENT, KEPT, CROSSED, OUT_OF_STEP, UNEXPECTED)

MARKER = re.compile(r"zq\d[a-z]+\d*x\d+z")
"""Every text that can be forgotten has one such word, which no other has. It starts with its tenant's number."""


def marker(tenant: str, actor: str, number: int) -> str:
    return f"zq{tenant[-1]}{actor}x{number}z"


@dataclass
class Expected:
    """One id. Only its owner writes to it, and repeats each write until it is acknowledged, so this is exact."""

    version: int = 0
    content: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    overwritten: list[str] = field(default_factory=list)
    """Its earlier texts. No read returns them, but only a forget or an erase takes them out of a folder's files."""
    forgotten_after: float | None = None
    """A time, by the deployment's clock, just before it was last forgotten."""
    written_at: float = -math.inf
    """By the monotonic clock."""
    queued: bool = False
    """Whether an event may change it at any moment."""


class Verdict:
    """Shared by all clients."""

    def __init__(self) -> None:
        self.findings: dict[str, list[str]] = {count: [] for count in COUNTS}
        self.operations: Counter[str] = Counter()
        self.increments: Counter[str] = Counter()
        self.examined: Counter[str] = Counter()
        """How many reads of each kind have held a marker. A kind that has none was not really checked."""
        self.compared = 0
        """Memories that were looked for in the index at the end."""
        self.log = ""
        """What the server and the workers have written to their standard error."""
        self._gone_since: dict[str, float] = {}
        self._no_memory_since: dict[str, float] = {}
        self._lock = threading.Lock()

    def found(self, count: str, what: str) -> None:
        self.findings[count].append(what)

    def count(self, counter: Counter[str], name: str) -> None:
        with self._lock:
            counter[name] += 1

    def bury(self, text: str | None, *, stays_in_thread: bool = False) -> None:
        """From now on, no read by anyone may return this text; or none but those of the thread that has it."""
        for word in MARKER.findall(text or ""):
            self._no_memory_since.setdefault(word, time.monotonic())
            if not stays_in_thread:
                self._gone_since.setdefault(word, time.monotonic())

    def forgotten_in(self, text: str, before: float, *, of_thread: bool) -> set[str]:
        since = self._gone_since if of_thread else self._no_memory_since
        return {word for word in MARKER.findall(text) if since.get(word, math.inf) < before}

    def check_text(
        self, kind: str, tenant: str, text: str, began: float, *, of_thread: bool = False, count: str = RETURNED
    ) -> None:
        """Check a whole answer, whatever its shape, for what was forgotten before the read began."""
        if words := set(MARKER.findall(text)):
            self.count(self.examined, kind)
        for word in words:
            if not word.startswith(f"zq{tenant[-1]}"):
                self.found(CROSSED, f"{tenant} read {word} in: {kind}")
        for word in self.forgotten_in(" ".join(words), began, of_thread=of_thread):
            self.found(count, f"{word} is in: {kind}")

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

    def check_texts(self, what: str, expected: list[str], actual: list[str]) -> None:
        """Each must be there exactly once. Others are the business of `check_text`."""
        times = Counter(actual)
        for text in expected:
            self.check_number(f"the number of {what} that say {text!r}", 1, times[text])

    def check_number(self, what: str, expected: int, actual: int) -> None:
        if actual != expected:
            self.found(TWICE if actual > expected else LOST, f"{what} is {actual}, not {expected}")
