"""Operations on memories, direct and queued. A tenant's clients share one space and a counter in it."""

import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from infra.chaos.caller import TOPICS, Caller, Operation
from infra.chaos.model import Expected

SHARED, _IDS = "shared", 40


class Memories:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._verdict, self._random, self._trial = caller, caller.verdict, caller.random, caller.trial
        self.spaces = {s: {f"{caller.name}-{n}": Expected() for n in range(_IDS)} for s in (SHARED, caller.name)}
        self._events: deque[tuple[str, Callable[[], None]]] = deque()
        self._queries: deque[str] = deque(maxlen=10)

    def weights(self) -> dict[Operation, float]:
        writes: dict[Operation, float] = {self.add: 22, self.update: 4, self.forget: 8, self.forget_by_filter: 2}
        writes |= {self.queue_add: 6, self.queue_forget: 3, self.delayed_add: 3, self.collect: 8, self.increment: 3}
        return writes | {self.get: 7, self.query: 10, self.queue_query: 1, self.reread_query: 2, self.list_all: 0.5}

    def _pick(
        self, space: str | None = None, most: int = 1, *, to_queue: bool = False
    ) -> tuple[str, dict[str, Expected]]:
        """A queued write is ordered by its time, so it keeps further from the last write than clocks can differ."""
        space = space or self._random.choice([SHARED, SHARED, self._caller.name])
        latest = time.monotonic() - (self._trial.skew_seconds if to_queue else 0)
        free = [(id, e) for id, e in self.spaces[space].items() if not e.queued and e.written_at <= latest]
        return space, dict(self._random.sample(free, min(len(free), self._random.randint(1, most))))

    def new_memories(self, ids: dict[str, Expected]) -> list[dict[str, Any]]:
        metadata = {"batch": self._caller.fresh()} | ({"large": "x" * 40_000} if self._random.random() < 0.02 else {})
        # With a thread's name, they are each other's neighbours.
        return [
            {"id": id, "content": self._caller.sentence(), "metadata": metadata, "thread_id": "notes"} for id in ids
        ]

    def written(self, expected: Expected, memory: dict[str, Any]) -> None:
        self._verdict.bury(expected.content)
        expected.overwritten += filter(None, [expected.content])
        expected.content, expected.metadata, expected.queued = memory["content"], memory["metadata"], False
        expected.version, expected.written_at = expected.version + 1, time.monotonic()

    def forgotten(self, expected: Expected, after: float | None = None) -> None:
        self._verdict.bury(expected.content)
        expected.content, expected.forgotten_after, expected.queued = None, after, False
        expected.overwritten = []
        expected.written_at = time.monotonic()

    def _no_later_than(self, began: float) -> float:
        """Return a time before that of the write which has just been answered, even if the clock stepped meanwhile."""
        return min(began, self._trial.clock.seconds()) - self._trial.skew_seconds - 0.001

    def _check(self, space: str, memories: list[dict[str, Any]], asked: Any = ()) -> None:
        found = {memory["id"]: memory for memory in memories}
        for id in {*asked, *found} & self.spaces[space].keys():
            self._verdict.check_own(f"{self._caller.tenant}/{space}/{id}", self.spaces[space][id], found.get(id))

    def add(self, space: str | None = None) -> bool:
        space, ids = self._pick(space, most=3)
        if not (memories := self.new_memories(ids)):
            return False
        results = self._caller.write("POST", f"spaces/{space}/memories", {"memories": memories})["results"]
        for memory, result in zip(memories, results, strict=True):
            self.written(expected := ids[memory["id"]], memory)
            self._verdict.check_number(f"the new version of {memory['id']}", expected.version, result["version"])
        return True

    def update(self) -> bool:
        space, ids = self._pick()
        for id, expected in ids.items():
            if expected.content:
                change = {"note": self._caller.fresh()}
                self._caller.write("POST", f"spaces/{space}/memories/update", {"id": id, "metadata": change})
                expected.metadata, expected.version = expected.metadata | change, expected.version + 1
                expected.written_at = time.monotonic()
                return True
        return False

    def forget(self) -> None:
        space, ids = self._pick(most=3)
        self._forget(space, {"ids": list(ids)}, list(ids.values()))

    def forget_one_of(self, text: str) -> None:
        """Forget a memory of the client's own space that the text quotes, if there is one."""
        for id, expected in self.spaces[self._caller.name].items():
            if expected.content and expected.content in text:
                self._forget(self._caller.name, {"ids": [id]}, [expected])
                return

    def forget_by_filter(self) -> bool:
        space, ids = self._pick()
        batch = next((expected.metadata["batch"] for expected in ids.values() if expected.content), None)
        selected = [e for e in self.spaces[space].values() if e.content and e.metadata["batch"] == batch]
        if not selected or any(expected.queued for expected in selected):
            return False
        self._forget(space, {"filter": {"metadata.batch": batch}}, selected)
        return True

    def _forget(self, space: str, selector: dict[str, Any], selected: list[Expected]) -> None:
        began = self._trial.clock.seconds()
        answer = self._caller.write("POST", f"spaces/{space}/forget", selector)
        self._verdict.check_number("a forget's count", sum(bool(e.content) for e in selected), answer["forgotten"])
        for expected in selected:
            self.forgotten(expected, self._no_later_than(began))

    def _submit(self, **event: Any) -> str:
        body = {"space": SHARED, "event_id": self._caller.fresh(), **event}
        return str(self._caller.write("POST", "events", body)["event_id"])

    def follow(self, event_id: str, then: Callable[[], None] = lambda: None) -> None:
        self._events.append((event_id, then))

    def queue_add(self) -> bool:
        _, ids = self._pick(SHARED, to_queue=True)
        for expected, memory in zip(ids.values(), self.new_memories(ids), strict=True):
            expected.queued = True
            self.follow(self._submit(type="add", memories=[memory]), partial(self.written, expected, memory))
        return bool(ids)

    def queue_forget(self) -> bool:
        began, (_, ids) = self._trial.clock.seconds(), self._pick(SHARED, to_queue=True)
        for id, expected in ids.items():
            expected.queued = True
            event_id = self._submit(type="forget", ids=[id])
            self.follow(event_id, partial(self.forgotten, expected, self._no_later_than(began)))
        return bool(ids)

    def delayed_add(self) -> bool:
        """An add that was sent before a forget arrives after it, and must change nothing."""
        gone = [(id, e) for id, e in self.spaces[SHARED].items() if e.forgotten_after and not (e.content or e.queued)]
        if not gone:
            return False
        id, expected = self._random.choice(gone)
        (memory,) = self.new_memories({id: expected})
        self._verdict.bury(memory["content"])
        sent_at = datetime.fromtimestamp(expected.forgotten_after or 0, UTC).isoformat()
        self.follow(self._submit(type="add", memories=[memory], sent_at=sent_at))
        return True

    def collect(self) -> bool:
        """Read the status of the oldest events."""
        waiting = bool(self._events)
        while self._events and self._caller.is_done(self._events[0][0], "queued query"):
            self._events.popleft()[1]()
        return waiting

    def get(self) -> None:
        space, ids = self._pick(most=8)
        self._check(
            space, self._caller.read("get", f"spaces/{space}/memories/get", {"ids": list(ids)})["memories"], ids
        )

    def query(self) -> None:
        """Ask by meaning, or for the word that only one memory has, which must then be found."""
        space, ids = self._pick()
        words = {id: expected.content.split()[-1] for id, expected in ids.items() if expected.content}
        kind, body = "query", {"text": next(iter(words.values()), ""), "mode": "keyword"}
        if not words or self._random.random() < 0.5:
            kind, body, words = "query with prompt and neighbours", self._question(), {}
        answer = self._caller.read(kind, f"spaces/{space}/query", body)
        self._check(space, answer["hits"], () if answer["degraded"] else words)

    def _question(self) -> dict[str, Any]:
        return {"text": self._random.choice(TOPICS), "k": 5, "neighbours": 1, "budget_tokens": 400}

    def queue_query(self) -> None:
        event_id = self._submit(type="query", **self._question())
        self.follow(event_id, partial(self._queries.append, event_id))

    def reread_query(self) -> bool:
        if self._queries:
            self._caller.read("queued query", f"events/{self._random.choice(self._queries)}")
        return bool(self._queries)

    def list_all(self, space: str | None = None) -> None:
        space = space or self._pick()[0]
        listed = self._caller.read_pages("list", f"spaces/{space}/memories", "memories", order="id")
        self._check(space, listed, self.spaces[space])
        exported = self._caller.read_pages("export of memories", f"spaces/{space}/export/memories", "records")
        self._check(space, exported, self.spaces[space])

    def increment(self) -> None:
        self._caller.write("POST", f"spaces/{SHARED}/counters/c", {"by": 1})
        self._verdict.count(self._verdict.increments, self._caller.tenant)

    def overwritten(self) -> list[str]:
        return [text for ids in self.spaces.values() for expected in ids.values() for text in expected.overwritten]

    def erased(self) -> None:
        own = self.spaces[self._caller.name]
        for id, expected in own.items():
            self._verdict.bury(expected.content)
            own[id] = Expected()

    def finish(self) -> None:
        for _ in self._caller.patiently("an event"):
            if not self.collect():
                break
        for space in self.spaces:
            self.list_all(space)
        counter = self._caller.read("counter", f"spaces/{SHARED}/counters/c")["value"]
        self._verdict.check_number("the shared counter", self._verdict.increments[self._caller.tenant], counter)
