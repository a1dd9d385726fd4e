"""Turns of an agent that searches and saves facts in its client's own space."""

import json
import time
from collections import deque
from typing import Any, NamedTuple

from infra.chaos.caller import TOPICS, Caller, Operation
from infra.chaos.chat import ScriptedChat
from infra.chaos.documents import NAMES
from infra.chaos.memories import Memories
from infra.chaos.model import UNEXPECTED

_READS = ("agent's thread", "agent's snapshot", "agent's export", "agent's context", "turn's event", "turn's stream")


class _PastTurn(NamedTuple):
    key: str
    body: dict[str, Any]
    event_id: str
    result_seq: int


class Agents:
    def __init__(self, caller: Caller, memories: Memories, chat: ScriptedChat) -> None:
        self._caller, self._verdict, self._random = caller, caller.verdict, caller.random
        self._memories, self._chat = memories, chat
        self._path, self._thread = f"{caller.home}/agents/a", f"{caller.home}/threads/agent:a"
        self._turns: deque[_PastTurn] = deque(maxlen=10)
        self._facts: list[str] = []

    def weights(self) -> dict[Operation, float]:
        turns: dict[Operation, float] = {self.agent_search: 1.5, self.agent_recall: 0.5, self.agent_insert: 0.7}
        return turns | {self.forget_fact: 0.7, self.read_agent: 3}

    def _turn(self, tool: str, **arguments: Any) -> str:
        """Have the agent call one tool, and return the result."""
        caller, key, began = self._caller, self._caller.fresh(), time.monotonic()
        if not self._turns:
            caller.write("PUT", self._path, {"sources": list(NAMES), "context_tokens": 3000})
        body = {"input": {"content": self._chat.order(key, caller.tenant, tool, arguments)}}
        for _ in caller.patiently("a turn"):
            answer = caller.send("POST", f"{self._path}/messages", body, key)
            if (turn := json.loads(answer))["status"] == "done":
                break
        self._verdict.check_text("turn", caller.tenant, answer, began)
        self._verdict.check_number("the number of a turn's actions", 1, len(turn["actions"]))
        self._verdict.check_number("the number of a turn's messages", 1, len(turn["messages"]))
        self._turns.append(_PastTurn(key, body, turn["event_id"], turn["last_seq"] - 2))
        for action in turn["actions"]:
            if action["failed"] and "out of order" not in action["result"]:
                self._verdict.found(UNEXPECTED, f"{tool} gave {action['result']}")
        return " ".join(action["result"] for action in turn["actions"])

    def agent_search(self) -> None:
        """Half of the time, something that it has found is forgotten at once."""
        self._memories.add(self._caller.name)
        result = self._turn("archival_memory_search", query=self._random.choice(TOPICS))
        if self._random.random() < 0.5:
            self._memories.forget_one_of(result)

    def agent_recall(self) -> bool:
        """Search the conversation, which can quote what an earlier search has quoted."""
        if not self._turns:
            return False
        number = self._random.choice(self._turns).result_seq
        ways: list[dict[str, Any]] = [
            {"number": number},
            {"number": number},
            {"query": "order"},
            {"start_date": "2020-01-01"},
        ]
        self._turn("conversation_search", **self._random.choice(ways))
        return True

    def agent_insert(self) -> None:
        self._turn("archival_memory_insert", content=(fact := self._caller.sentence()))
        self._facts.append(fact)

    def _check_facts(self) -> list[dict[str, Any]]:
        saved = self._caller.own_memories(agent_id="a")
        self._verdict.check_texts("saved facts", self._facts, [memory["content"] for memory in saved])
        return [memory for memory in saved if memory["content"] in self._facts]

    def forget_fact(self) -> bool:
        if not (self._facts and (saved := self._check_facts())):
            return False
        fact = self._random.choice(saved)
        answer = self._caller.write("POST", f"{self._caller.home}/forget", {"ids": [fact["id"]]})
        self._verdict.check_number("a forget's count", 1, answer["forgotten"])
        self._facts.remove(fact["content"])
        self._verdict.bury(fact["content"])
        return True

    def read_agent(self, way: str | None = None) -> bool:
        if not self._turns:
            return False
        caller, way, turn = self._caller, way or self._random.choice(_READS), self._random.choice(self._turns)
        if way == "agent's thread":
            caller.read_pages(way, f"{self._thread}/messages", "messages")
        elif way == "agent's snapshot":
            caller.read_pages(way, f"{self._thread}/snapshot", "messages")
        elif way == "agent's export":
            caller.read_pages(way, f"{caller.home}/export/threads/agent:a", "records")
        elif way == "agent's context":
            caller.read(way, f"{self._path}/context")
        elif way == "turn's event":
            caller.read(way, f"events/{turn.event_id}")
        else:
            began = time.monotonic()
            replay = caller.send("POST", f"{self._path}/messages", turn.body | {"stream": True}, turn.key)
            self._verdict.check_text(way, caller.tenant, replay, began)
        return True

    def erased(self) -> None:
        self._turns.clear()
        while self._facts:
            self._verdict.bury(self._facts.pop())

    def finish(self) -> None:
        for way in _READS:
            self.read_agent(way)
        self._check_facts()
