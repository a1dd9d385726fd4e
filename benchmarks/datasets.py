"""Reads the public benchmark conversations as memories and questions."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    evidence: frozenset[str]
    sentence: str | None = None
    """The part of the evidence that matters, where that is known."""
    as_of: datetime | None = None


@dataclass(frozen=True)
class Conversation:
    name: str
    memories: list[dict[str, Any]]
    questions: list[Question]


def read_locomo(path: Path) -> list[Conversation]:
    """Read locomo10.json, or the folder that holds it. Its summaries give the answers away, and are left out."""
    samples = json.loads((path / "locomo10.json" if path.is_dir() else path).read_bytes())
    return [_locomo_conversation(sample) for sample in samples]


def _locomo_evidence(labels: list[str]) -> frozenset[str]:
    """A few labels hold several ids, and one has a leading zero."""
    return frozenset(f"D{thread}:{int(turn)}" for thread, turn in re.findall(r"D(\d+):(\d+)", " ".join(labels)))


def _locomo_conversation(sample: dict[str, Any]) -> Conversation:
    dialogue = sample["conversation"]
    memories = [
        {
            "id": turn["dia_id"],
            "content": turn["text"] + (f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""),
            "author": turn["speaker"],
            "thread_id": thread,
            "occurred_at": datetime.strptime(dialogue[f"{thread}_date_time"], "%I:%M %p on %d %B, %Y").replace(
                tzinfo=UTC
            ),
        }
        for thread, turns in dialogue.items()
        if isinstance(turns, list)
        for turn in turns
    ]
    ids = {memory["id"] for memory in memories}
    questions = [
        Question(qa["question"], _LOCOMO_CATEGORIES[qa["category"]], evidence)
        for qa in sample["qa"]
        if qa["category"] in _LOCOMO_CATEGORIES and (evidence := _locomo_evidence(qa["evidence"]) & ids)
    ]
    return Conversation(f"locomo-{sample['sample_id']}", memories, questions)


def read_beam(path: Path) -> list[Conversation]:
    """Read the numbered folders of one BEAM size, each with chat.json and probing_questions.json."""
    folders = sorted((folder for folder in path.iterdir() if folder.name.isdigit()), key=lambda f: int(f.name))
    return [_beam_conversation(folder) for folder in folders]


def _numbers(value: Any) -> list[int]:
    """Evidence is a list of ids, or lists of them under names."""
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, int) else [number for child in children for number in _numbers(child)]


def _beam_conversation(folder: Path) -> Conversation:
    memories, when = [], None
    for batch in json.loads((folder / "chat.json").read_bytes()):
        for message in (message for turn in batch["turns"] for message in turn):
            if anchor := message.get("time_anchor"):
                when = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
            memory = {"id": str(message["id"]), "content": message["content"].partition("->->")[0].strip()}
            thread = f"batch-{batch['batch_number']}"
            memories.append({**memory, "role": message["role"], "thread_id": thread, "occurred_at": when})
    ids = {memory["id"] for memory in memories}
    questions = [
        Question(qa["question"], category.replace("_", " "), evidence)
        for category, listed in json.loads((folder / "probing_questions.json").read_bytes()).items()
        for qa in listed
        if (evidence := frozenset(map(str, _numbers(qa.get("source_chat_ids")))) & ids)
    ]
    return Conversation(f"beam-{folder.name}", memories, questions)
