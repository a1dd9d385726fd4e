"""One client's requests. Each is repeated until it is answered, and every answer is searched for forgotten text."""

import json
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import httpx

from infra.chaos.clock import SharedClock
from infra.chaos.model import Verdict, marker

TOPICS = ("green tea", "a red bicycle", "the rent", "an aisle seat", "peanuts", "a kitten", "the night train")

Operation = Callable[[], bool | None]
"""Returns False if there was nothing for it to do."""


class Subject(Protocol):
    """The operations on one kind of data, with the model of what that data should be."""

    def weights(self) -> dict[Operation, float]: ...

    def erased(self) -> None:
        """The client's own space has been erased."""

    def finish(self) -> None:
        """Read everything back."""


@dataclass(frozen=True)
class Trial:
    """What the clients of a run share."""

    seed: int
    verdict: Verdict
    clock: SharedClock
    skew_seconds: float
    give_up: float


class Caller:
    """Its name is also that of a space which only it uses."""

    def __init__(self, http: httpx.Client, tenant: str, name: str, trial: Trial) -> None:
        self._http, self.tenant, self.name, self.trial, self.verdict = http, tenant, name, trial, trial.verdict
        self.random, self._count = random.Random(f"{trial.seed} {tenant} {name}"), 0
        self.home = f"spaces/{name}"

    def fresh(self) -> str:
        self._count += 1
        return f"{self.tenant}{self.name}x{self._count}".replace("-", "")

    def sentence(self) -> str:
        """Return a new text, whose last word is its marker."""
        self._count += 1
        return f"Likes {self.random.choice(TOPICS)} {marker(self.tenant, self.name, self._count)}"

    def send(self, method: str, path: str, body: Any = None, key: str | None = None, **parameters: Any) -> str:
        headers = {"Idempotency-Key": key or self.fresh()}
        for _ in self.patiently(f"{method} {path}", first_pause=0.05):
            try:
                answer = self._http.request(method, f"/v1/{path}", json=body, params=parameters, headers=headers)
            except httpx.TransportError:
                continue
            if answer.status_code not in (429, 503):
                break
        return answer.raise_for_status().text

    def write(self, method: str, path: str, body: Any = None) -> Any:
        return json.loads(self.send(method, path, body))

    def read(self, kind: str, path: str, body: Any = None, *, of_thread: bool = False, **parameters: Any) -> Any:
        """A read with a body is a POST."""
        began = time.monotonic()
        text = self.send("GET" if body is None else "POST", path, body, **parameters)
        self.verdict.check_text(kind, self.tenant, text, began, of_thread=of_thread)
        return json.loads(text)

    def read_pages(self, kind: str, path: str, field: str, *, of_thread: bool = False, **parameters: Any) -> list[Any]:
        pages = [self.read(kind, path, of_thread=of_thread, **parameters)]
        while cursor := pages[-1]["next"]:
            pages.append(self.read(kind, path, of_thread=of_thread, cursor=cursor, **parameters))
        return [entry for page in pages for entry in page[field]]

    def own_memories(self, **filter: Any) -> list[dict[str, Any]]:
        return self.read_pages("list", f"{self.home}/memories", "memories", filter=json.dumps(filter))

    def is_done(self, event_id: str, kind: str = "event") -> bool:
        """A failed event is sent on its way again."""
        status = self.read(kind, f"events/{event_id}")["status"]
        if status == "failed":
            self.write("POST", f"events/{event_id}/retry")
        return bool(status == "done")

    def patiently(self, what: str, first_pause: float = 0.1) -> Iterator[None]:
        """Yield for one attempt after another, with growing pauses, until the run gives up."""
        pause = first_pause
        while time.monotonic() < self.trial.give_up:
            yield
            time.sleep(pause)
            pause = min(pause * 1.5, 0.5)
        raise TimeoutError(f"{what} was not finished in time")
