"""Reads LifeBench: a year of one person's phone, as dated records with no thread or author."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.datasets import Conversation, Question

_AS_OF = datetime(2025, 12, 31, tzinfo=UTC)

# The records' summaries and event ids give the answers away, and are left out.
_FIELDS = {
    "sms": ("contactName", "message_content"),
    "call": ("type", "contactName", "call_result"),
    "calendar": ("title", "description"),
    "note": ("title", "content"),
    "push": ("title", "content"),
    "photo": ("caption",),
}
_CHAT = "agent_chat"


def read_lifebench(path: Path) -> list[Conversation]:
    """Read the folder of one language, `data_en` or `data`, which has a folder for each person."""
    return [_person(folder) for folder in sorted(path.iterdir()) if (folder / "phone_data").is_dir()]


def _person(folder: Path) -> Conversation:
    """A few records are there twice, under one id."""
    memories = {
        (id := f"{kind}-{record['phone_id']}"): {"id": id, "content": content, "occurred_at": _time(record)}
        for kind in (*_FIELDS, _CHAT)
        for record in json.loads((folder / "phone_data" / f"{kind}.json").read_bytes())
        if (content := _content(kind, record))
    }
    ids = set(memories)
    questions = [
        Question(qa["question"], qa["question_type"], evidence, as_of=_AS_OF)
        for qa in json.loads((folder / "QA" / "QA_clean.json").read_bytes())
        if (evidence := frozenset(f"{one['type']}-{one['id']}" for one in qa.get("evidence", ())) & ids)
    ]
    return Conversation(f"lifebench-{folder.parent.name}-{folder.name}", list(memories.values()), questions)


def _content(kind: str, record: dict[str, Any]) -> str:
    if kind == _CHAT:
        lines = [turn["user"]["content"] for turn in record["conversation"].values() if "user" in turn]
    else:
        lines = [record.get(field) for field in _FIELDS[kind]]
    return "\n".join(str(line) for line in lines if line).strip()


def _time(record: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(record.get("datetime") or record["date"]).replace(tzinfo=UTC)
