"""One client, which picks operations at random. All tenants use the same names for everything."""

from collections.abc import Callable

import httpx

from infra.chaos.agents import Agents
from infra.chaos.caller import Caller, Operation, Subject
from infra.chaos.chat import ScriptedChat
from infra.chaos.documents import Documents
from infra.chaos.memories import Memories
from infra.chaos.model import UNEXPECTED
from infra.chaos.threads import Threads


class Actor:
    def __init__(self, caller: Caller, chat: ScriptedChat) -> None:
        self.caller, self.memories, self._verdict = caller, Memories(caller), caller.verdict
        agents = Agents(caller, self.memories, chat)
        self._subjects: list[Subject] = [self.memories, Threads(caller), Documents(caller), agents]
        self._weights: dict[Operation, float] = {self.erase: 0.4}
        for subject in self._subjects:
            self._weights |= subject.weights()

    def act(self) -> None:
        while True:
            (operation,) = self.caller.random.choices(list(self._weights), list(self._weights.values()))
            if self._attempt(operation) is not False:
                self._verdict.count(self._verdict.operations, operation.__name__)
                return

    def erase(self) -> None:
        self.memories.follow(self.caller.write("DELETE", self.caller.home)["event_id"])
        for subject in self._subjects:
            subject.erased()

    def finish(self) -> None:
        """Wait for the events, then read everything back."""
        for subject in self._subjects:
            self._attempt(subject.finish)

    def _attempt(self, step: Callable[[], bool | None]) -> bool | None:
        try:
            return step()
        except httpx.HTTPStatusError as error:
            self._verdict.found(UNEXPECTED, f"{error.request.method} {error.request.url.path}: {error.response.text}")
            return None
