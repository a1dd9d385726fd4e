"""Operations on a thread whose messages may be remembered."""

from dataclasses import dataclass
from typing import Any

from infra.chaos.caller import Caller, Operation
from infra.chaos.model import LOST

_MOST_KEPT = 25
"""By a replace. That many remembered messages do not fit one transaction."""


@dataclass
class _Said:
    text: str
    remembered: bool
    forgotten: bool = False
    memory: tuple[str, str] | None = None
    """The id and time of its memory, once they have been read. Neither may change."""

    def message(self) -> dict[str, str]:
        return {"role": "user", "content": self.text}


class Threads:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._verdict, self._random = caller, caller.verdict, caller.random
        self._path, self._said = f"{caller.home}/threads/t", list[_Said]()

    def weights(self) -> dict[Operation, float]:
        writes: dict[Operation, float] = {self.append: 5, self.replace_thread: 1, self.forget_message: 1.5}
        return writes | {self.delete_thread: 0.2, self.read_thread: 2}

    def _new(self, remember: bool) -> list[_Said]:
        return [_Said(self._caller.sentence(), remember) for _ in range(self._random.randint(1, 3))]

    def _write(self, method: str, said: list[_Said], remember: bool) -> int:
        body = {"messages": [each.message() for each in said], "remember": remember}
        return int(self._caller.write(method, f"{self._path}/messages", body)["last_seq"])

    def append(self) -> None:
        new = self._new(remember := self._random.random() < 0.6)
        self._said += new
        self._verdict.check_number("a thread's length", len(self._said), self._write("POST", new, remember))

    def replace_thread(self) -> None:
        """A message that stays keeps its memory, or stays forgotten."""
        kept = [said for said in self._said[-_MOST_KEPT:] if self._random.random() < 0.9] + self._new(True)
        self._verdict.check_number("a replaced thread's length", len(kept), self._write("PUT", kept, True))
        self._keep_only(kept)
        for said in kept:
            said.remembered = True
        self._check_memories()

    def _keep_only(self, kept: list[_Said]) -> None:
        for text in {said.text for said in self._said} - {said.text for said in kept}:
            self._verdict.bury(text)
        self._said = kept

    def _check_memories(self) -> list[_Said]:
        """Return the messages that have one."""
        memories = self._caller.own_memories(thread_id="t")
        alive = {said.text: said for said in self._said if said.remembered and not said.forgotten}
        self._verdict.check_texts("a thread's memories", list(alive), [memory["content"] for memory in memories])
        for memory in memories:
            if said := alive.get(memory["content"]):
                if said.memory not in (None, current := (memory["id"], memory["occurred_at"])):
                    self._verdict.found(LOST, f"the memory {said.memory} of a message has become {current}")
                said.memory = current
        return [said for said in alive.values() if said.memory]

    def forget_message(self) -> bool:
        if not (self._said and (remembered := self._check_memories())):
            return False
        said = self._random.choice(remembered)
        assert said.memory
        answer = self._caller.write("POST", f"{self._caller.home}/forget", {"ids": [said.memory[0]]})
        self._verdict.check_number("a forget's count", 1, answer["forgotten"])
        said.forgotten = True
        self._verdict.bury(said.text, stays_in_thread=True)
        return True

    def delete_thread(self) -> None:
        self._caller.write("DELETE", self._path)
        self._keep_only([])

    def read_thread(self, way: str | None = None) -> None:
        way = way or self._random.choice(["thread", "snapshot", "export of a thread", "context", "context"])
        if way == "context":  # So small that the thread gets a summary.
            self._caller.read(way, f"{self._path}/context", {"budget_tokens": 400}, of_thread=True)
        elif (read := self._messages(way if self._said else "thread")) != [said.message() for said in self._said]:
            self._verdict.found(LOST, f"the {way} of {self._caller.tenant}/{self._caller.name} differs: {read[-3:]}")

    def _messages(self, way: str) -> list[Any]:
        path, field = {
            "thread": (f"{self._path}/messages", "messages"),
            "snapshot": (f"{self._path}/snapshot", "messages"),
            "export of a thread": (f"{self._caller.home}/export/threads/t", "records"),
        }[way]
        entries = self._caller.read_pages(way, path, field, of_thread=True)
        return [entry["message"] for entry in entries if "message" in entry]

    def erased(self) -> None:
        self._keep_only([])

    def finish(self) -> None:
        for way in ("thread", "snapshot", "export of a thread", "context"):
            self.read_thread(way)
        self._check_memories()
