"""Reads PrefEval: chats in which a preference comes up in passing, among chats about other things."""

import json
import re
from pathlib import Path
from typing import Any

from benchmarks.datasets import Conversation, Question

_SPACES = 10
_LEAST_SHARED_WORDS = 2


def read_prefeval(path: Path) -> list[Conversation]:
    """Read `benchmark_dataset`. Space N holds every unrelated chat, and the chat of case N of each topic."""
    unrelated = [
        {"id": f"other-{chat}-{turn}", "thread_id": f"other-{chat}", "role": said["role"], "content": said["content"]}
        for chat, found in enumerate(json.loads((path / "filtered_inter_turns.json").read_bytes()))
        for turn, said in enumerate(found["conversation"])
        if said["content"].strip()
    ]
    files = sorted((path / "implicit_preference" / "persona-driven").glob("*.json"))
    topics = {file.stem: json.loads(file.read_bytes()) for file in files}
    spaces = []
    for number in range(_SPACES):
        memories, questions = list(unrelated), []
        for topic, cases in topics.items():
            turns = _turns(topic, cases[number])
            memories += turns
            if question := _question(topic, cases[number], turns):
                questions.append(question)
        spaces.append(Conversation(f"prefeval-{number}", memories, questions))
    return spaces


def _turns(topic: str, case: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"id": f"{topic}-{number}-{role}", "thread_id": topic, "role": role, "content": exchange[role]}
        for number, exchange in case["conversation"].items()
        for role in ("user", "assistant")
        if exchange.get(role)
    ]


def _question(topic: str, case: dict[str, Any], turns: list[dict[str, Any]]) -> Question | None:
    """The set does not say where the preference is stated, so take the turn and sentence that share most words."""
    preference = _stems(case["preference"])

    def shared(text: str) -> int:
        return len(preference & _stems(text))

    turn = max((turn for turn in turns if turn["role"] == "user"), key=lambda turn: shared(turn["content"]))
    if shared(turn["content"]) < _LEAST_SHARED_WORDS:
        return None
    sentence = max(re.split(r"(?<=[.!?])\s+", turn["content"]), key=shared)
    return Question(case["question"], topic, frozenset({turn["id"]}), sentence)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}
