"""Tells a conversation that is resent from words that are really said again.

Messages have no ids, and equal text proves nothing: people do say "yes" twice. But only a replay hands the agent its
own earlier answers, in their order, so input counts as one only if the part that matches holds such an answer.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agent_framework import Message

from memline.domain.context.blanking import REDACTED


class _Utterance(NamedTuple):
    role: str
    said: str

    def matches(self, sent: "_Utterance") -> bool:
        """Return whether this stored line is the one that was sent. A redacted line may have been any."""
        return self.role == sent.role and self.said in (sent.said, REDACTED)


def without_replay(history: Sequence[Message], incoming: Sequence[Message]) -> list[Message]:
    """Return what is new in a run's input."""
    if not has_answer(incoming):
        return list(incoming)
    old, new = _lines(history), _lines(incoming)
    count = _overlap(list(old.values()), list(new.values()))
    end = list(new)[count - 1] + 1 if count else 0
    # Tool traffic after the last line, such as a call that waits for approval.
    tail = {part for message in history[max(old, default=-1) + 1 :] for part in _tool_parts(message)}
    while end < len(incoming) and end not in new and (parts := _tool_parts(incoming[end])) and parts <= tail:
        end += 1
    if not has_answer(incoming[:end]):
        return list(incoming)
    known = {message.text for message in history if message.role == "system"}
    return [*(m for m in incoming[:end] if m.role == "system" and m.text not in known), *incoming[end:]]


def has_answer(messages: Sequence[Message]) -> bool:
    return any(message.role == "assistant" for message in messages)


def _lines(messages: Sequence[Message]) -> dict[int, _Utterance]:
    """Return what a chat window shows, by position. Many callers send back only that, with no tool calls."""
    return {
        position: _Utterance(message.role, said)
        for position, message in enumerate(messages)
        if message.role in ("user", "assistant")
        and (said := message.text.strip() or " ".join(part.uri for part in message.contents if part.uri))
    }


def _tool_parts(message: Message) -> set[tuple[str, str]]:
    return {(part.type, name) for part in message.contents if (name := part.call_id or part.id)}


def _overlap(old: list[_Utterance], new: list[_Utterance]) -> int:
    """Count the first lines of `new` that are the end of `old`, or else its start up to an answer."""
    sizes = range(min(len(old), len(new)), 0, -1)
    from_end = next((size for size in sizes if all(old[n - size].matches(new[n]) for n in range(size))), 0)
    from_start = 0
    for size, (stored, sent) in enumerate(zip(old, new, strict=False), 1):
        if not stored.matches(sent):
            break
        if sent.role == "assistant":
            from_start = size
    return max(from_end, from_start)
