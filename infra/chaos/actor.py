"""One client: it picks operations at random, repeats each until it is answered, and checks what it reads."""

import json
import random
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import httpx

from infra.chaos.model import LOST, UNEXPECTED, Expected, Verdict

SHARED, _IDS = "shared", 40
_TOPICS = ("green tea", "a red bicycle", "the rent", "an aisle seat", "peanuts", "a kitten", "the night train")


class Actor:
    """A tenant's actors share a space and a counter. All tenants use the same names for everything."""

    def __init__(self, http: httpx.Client, tenant: str, name: str, seed: int, verdict: Verdict, give_up: float) -> None:
        self._http, self.tenant, self._name, self._verdict, self._give_up = http, tenant, name, verdict, give_up
        self._random, self._serial = random.Random(f"{seed} {tenant} {name}"), 0
        self.spaces = {space: {f"{name}-{n}": Expected() for n in range(_IDS)} for space in (SHARED, name)}
        self._messages: list[dict[str, str]] = []
        self._events: list[tuple[str, Callable[[], None]]] = []

    def act(self) -> None:
        weights = {self.add: 24, self.update: 6, self.forget: 8, self.forget_by_filter: 2, self.queue_add: 7}
        weights |= {self.queue_forget: 3, self.delayed_add: 4, self.collect: 10, self.get: 9, self.query: 14}
        weights |= {self.list_all: 1, self.append: 6, self.read_thread: 2, self.increment: 4}
        (operation,) = self._random.choices([*weights, self.erase], [*weights.values(), 0.3])
        if operation() is False:
            return self.act()
        return self._verdict.count(self._verdict.operations, operation.__name__)

    def call(self, method: str, path: str, body: Any = None, **parameters: Any) -> Any:
        headers = {"Idempotency-Key": self._fresh()}
        while time.monotonic() < self._give_up:
            try:
                answer = self._http.request(method, f"/v1/{path}", json=body, params=parameters, headers=headers)
                if answer.status_code not in (429, 503):
                    return answer.raise_for_status().json()
            except httpx.TransportError:
                pass
            time.sleep(0.1)
        raise TimeoutError(f"{method} {path} was not answered in time")

    def _fresh(self) -> str:
        self._serial += 1
        return f"{self.tenant}{self._name}x{self._serial}".replace("-", "")

    def _pick(self, space: str | None = None, most: int = 1) -> tuple[str, dict[str, Expected]]:
        space = space or self._random.choice([SHARED, SHARED, self._name])
        free = [item for item in self.spaces[space].items() if not item[1].queued]
        return space, dict(self._random.sample(free, min(len(free), self._random.randint(1, most))))

    def _memories(self, ids: dict[str, Expected]) -> list[dict[str, Any]]:
        metadata = {"batch": self._fresh()} | ({"large": "x" * 40_000} if self._random.random() < 0.02 else {})
        texts = [f"{self.tenant} likes {self._random.choice(_TOPICS)} {self._fresh()}" for _ in ids]
        return [{"id": id, "content": text, "metadata": metadata} for id, text in zip(ids, texts, strict=True)]

    def _written(self, expected: Expected, memory: dict[str, Any]) -> None:
        self._verdict.bury(expected.content)
        expected.content, expected.metadata, expected.queued = memory["content"], memory["metadata"], False
        expected.version += 1

    def _forgotten(self, expected: Expected, began: float) -> None:
        self._verdict.bury(expected.content)
        expected.content, expected.forgotten_after, expected.queued = None, began, False

    def _check(self, space: str, memories: list[dict[str, Any]], began: float, asked: Any = ()) -> None:
        found = {memory["id"]: memory for memory in memories}
        for memory in memories:
            self._verdict.check_anyones(self.tenant, memory, began)
        for id in {*asked, *found} & self.spaces[space].keys():
            self._verdict.check_own(f"{self.tenant}/{space}/{id}", self.spaces[space][id], found.get(id))

    def add(self) -> None:
        space, ids = self._pick(most=3)
        memories = self._memories(ids)
        results = self.call("POST", f"spaces/{space}/memories", {"memories": memories})["results"] if ids else []
        for memory, result in zip(memories, results, strict=True):
            self._written(ids[memory["id"]], memory)
            self._verdict.check_number(
                f"the new version of {memory['id']}", ids[memory["id"]].version, result["version"]
            )

    def update(self) -> bool:
        space, ids = self._pick()
        for id, expected in ids.items():
            if expected.content:
                change = {"note": self._fresh()}
                self.call("POST", f"spaces/{space}/memories/update", {"id": id, "metadata": change})
                expected.metadata, expected.version = expected.metadata | change, expected.version + 1
                return True
        return False

    def forget(self) -> None:
        space, ids = self._pick(most=3)
        self._forget(space, {"ids": list(ids)}, list(ids.values()))

    def forget_by_filter(self) -> bool:
        space, ids = self._pick()
        batch = next((expected.metadata["batch"] for expected in ids.values() if expected.content), None)
        selected = [e for e in self.spaces[space].values() if e.content and e.metadata["batch"] == batch]
        if not selected or any(expected.queued for expected in selected):
            return False
        self._forget(space, {"filter": {"metadata.batch": batch}}, selected)
        return True

    def _forget(self, space: str, selector: dict[str, Any], selected: list[Expected]) -> None:
        began = time.time()
        answer = self.call("POST", f"spaces/{space}/forget", selector)
        self._verdict.check_number("a forget's count", sum(bool(e.content) for e in selected), answer["forgotten"])
        for expected in selected:
            self._forgotten(expected, began)

    def _submit(self, then: Callable[[], None], **event: Any) -> None:
        body = {"space": SHARED, "event_id": self._fresh(), **event}
        self._events.append((self.call("POST", "events", body)["event_id"], then))

    def queue_add(self) -> None:
        for expected, memory in zip((ids := self._pick(SHARED)[1]).values(), self._memories(ids), strict=True):
            expected.queued = True
            self._submit(lambda: self._written(expected, memory), type="add", memories=[memory])  # noqa: B023

    def queue_forget(self) -> None:
        began = time.time()
        for id, expected in self._pick(SHARED)[1].items():
            expected.queued = True
            self._submit(lambda: self._forgotten(expected, began), type="forget", ids=[id])  # noqa: B023

    def delayed_add(self) -> bool:
        """An add that was sent before a forget arrives after it, and must change nothing."""
        gone = [(id, e) for id, e in self.spaces[SHARED].items() if e.forgotten_after and not (e.content or e.queued)]
        if not gone:
            return False
        id, expected = self._random.choice(gone)
        (memory,) = self._memories({id: expected})
        self._verdict.bury(memory["content"])
        sent_at = datetime.fromtimestamp((expected.forgotten_after or 0) - 0.001, UTC).isoformat()
        self._submit(lambda: None, type="add", memories=[memory], sent_at=sent_at)
        return True

    def collect(self) -> bool:
        """Read the status of the oldest events, and send a failed one on its way again."""
        waiting = bool(self._events)
        while self._events:
            event_id, then = self._events[0]
            status = self.call("GET", f"events/{event_id}")["status"]
            if status == "failed":
                self.call("POST", f"events/{event_id}/retry")
            if status != "done":
                break
            then()
            del self._events[0]
        return waiting

    def get(self) -> None:
        (space, ids), began = self._pick(most=8), time.monotonic()
        self._check(
            space, self.call("POST", f"spaces/{space}/memories/get", {"ids": list(ids)})["memories"], began, ids
        )

    def query(self) -> None:
        """Ask by meaning, or for the word that only one memory has, which must then be found."""
        (space, ids), began = self._pick(), time.monotonic()
        words = {id: expected.content.split()[-1] for id, expected in ids.items() if expected.content}
        if not words or self._random.random() < 0.5:
            words = {}
        body = (
            {"text": next(iter(words.values())), "mode": "keyword"} if words else {"text": self._random.choice(_TOPICS)}
        )
        answer = self.call("POST", f"spaces/{space}/query", body)
        self._check(space, answer["hits"], began, () if answer["degraded"] else words)

    def list_all(self, space: str | None = None) -> None:
        space, began = space or self._pick()[0], time.monotonic()
        pages = [self.call("GET", f"spaces/{space}/memories", order="id")]
        while pages[-1]["next"]:
            pages.append(self.call("GET", f"spaces/{space}/memories", order="id", cursor=pages[-1]["next"]))
        self._check(space, [memory for page in pages for memory in page["memories"]], began, self.spaces[space])

    def append(self) -> None:
        messages = [{"role": "user", "content": self._fresh()} for _ in range(self._random.randint(1, 3))]
        answer = self.call("POST", f"spaces/{self._name}/threads/t/messages", {"messages": messages})
        self._messages += messages
        self._verdict.check_number("a thread's length", len(self._messages), answer["last_seq"])

    def read_thread(self) -> None:
        read = self.call("GET", f"spaces/{self._name}/threads/t/messages", last=1000, limit=1000)["messages"]
        if [entry["message"] for entry in read] != self._messages[-1000:]:
            self._verdict.found(LOST, f"the thread of {self.tenant}/{self._name} differs: {json.dumps(read[-3:])}")

    def increment(self) -> None:
        self.call("POST", f"spaces/{SHARED}/counters/c", {"by": 1})
        self._verdict.count(self._verdict.increments, self.tenant)

    def erase(self) -> None:
        self._events.append((self.call("DELETE", f"spaces/{self._name}")["event_id"], lambda: None))
        for expected in self.spaces[self._name].values():
            self._verdict.bury(expected.content)
        self.spaces[self._name], self._messages = {id: Expected() for id in self.spaces[self._name]}, []

    def attempt(self, step: Callable[[], object]) -> None:
        try:
            step()
        except httpx.HTTPStatusError as error:
            self._verdict.found(UNEXPECTED, f"{error.request.method} {error.request.url.path}: {error.response.text}")

    def finish(self) -> None:
        """Wait for the events, then read everything back."""
        while self.collect():
            time.sleep(0.2)
        for space in self.spaces:
            self.list_all(space)
        self.read_thread()
        counter = self.call("GET", f"spaces/{SHARED}/counters/c")["value"]
        self._verdict.check_number("the shared counter", self._verdict.increments[self.tenant], counter)
