"""Builds spaces from the model-labelled cases: each case's turns, months apart, among turns about other things."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from benchmarks.datasets import Conversation, Question
from benchmarks.labelled import read_lines, read_rows

Half = Literal["tuning", "held out"]

_CASES_PER_SPACE = 12
_OTHER_NOTES = 3
_TURNS_PER_THREAD = 6
_START = datetime(2024, 1, 8, tzinfo=UTC)
_BETWEEN_THREADS = timedelta(days=19)

# A fact is often one sentence of a turn about something else.
_SETTINGS = (
    "{}",
    "{} Anyway, can you tidy up the wording of my last message?",
    "Sorry for the slow reply. {} Now, where were we with that list?",
)


def half_of(rows: Sequence[Any], half: Half) -> list[Any]:
    return list(rows[0 if half == "tuning" else 1 :: 2])


def general_questions(half: Half) -> list[str]:
    return half_of(read_lines("general_questions"), half)


def chats(name: str, half: Half, cases_per_space: int = _CASES_PER_SPACE) -> list[Conversation]:
    """Return spaces of a hundred exchanges and several cases, whose turns are also each other's distractors."""
    cases = list(enumerate(_cases(name, half)))
    count = len(cases) // cases_per_space
    return [_chat(f"{name}-{half[0]}{cases_per_space}-{number}", cases[number::count]) for number in range(count)]


def few_notes(name: str, half: Half) -> list[Conversation]:
    """Return a space for each case, with three other notes. No note has a role, a thread or a date."""
    others, spaces = [said for said, _ in read_rows("filler")], []
    for number, (*facts, request) in enumerate(_cases(name, half)):
        space = f"{name}-{half[0]}-notes-{number}"
        notes = [{"id": f"0-{place}", "content": fact} for place, fact in enumerate(facts)]
        for place, other in enumerate(random.Random(space).sample(others, _OTHER_NOTES)):
            notes.insert(place + 1, {"id": f"other-{place}", "content": other})
        spaces.append(Conversation(space, notes, [_question(name, 0, facts, request)]))
    return spaces


def _cases(name: str, half: Half) -> list[list[str]]:
    more = read_rows("more_changed_facts") if (name, half) == ("changed_facts", "tuning") else []
    return half_of(read_rows(name), half) + more


def _question(name: str, number: int, facts: Sequence[str], request: str) -> Question:
    return Question(request, name, frozenset({f"{number}-{len(facts) - 1}"}), facts[-1])


def _chat(space: str, cases: Sequence[tuple[int, list[str]]]) -> Conversation:
    chance = random.Random(space)
    placed = [(chance.random(), f"other-{n}", said, answer) for n, (said, answer) in enumerate(read_rows("filler"))]
    for number, (*facts, _) in cases:
        for place, fact in enumerate(facts):
            when = chance.random() if len(facts) == 1 else 0.6 * place + 0.4 * chance.random()
            placed.append((when, f"{number}-{place}", chance.choice(_SETTINGS).format(fact), "Noted."))
    memories = []
    for position, (_, id, said, answer) in enumerate(sorted(placed)):
        thread = position // _TURNS_PER_THREAD
        turn = {"thread_id": f"chat-{thread}", "occurred_at": _START + thread * _BETWEEN_THREADS}
        memories.append({"id": id, "role": "user", "content": said, **turn})
        memories.append({"id": f"{id}-answer", "role": "assistant", "content": answer, **turn})
    name = space.partition("-")[0]
    return Conversation(space, memories, [_question(name, n, facts, request) for n, (*facts, request) in cases])
