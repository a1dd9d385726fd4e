"""Takes quoted text out of a message before it is stored, and puts the sources' current text in when it is read."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from memline.domain.context.chat import compact, parsed_arguments
from memline.domain.context.message_formats import RawMessage, read_message
from memline.domain.context.window import HistoryMessage
from memline.domain.errors import InvalidInputError
from memline.domain.memory import Memory
from memline.domain.time import from_micros, to_micros
from memline.wire.references import Reference

FORGOTTEN = "[forgotten]"

_SHOWN_OF_A_CHANGED_TEXT = 500
"""How many characters are shown of a source that has changed, unless more than that were quoted."""


class Quotable(NamedTuple):
    """A memory or a message, as a search shows it."""

    text: str
    about: dict[str, Any]

    @classmethod
    def of_memory(cls, memory: Memory) -> "Quotable":
        if cited := memory.citation:
            fields = {"document": cited.filename or cited.document, "page": cited.page, "heading": cited.heading}
        else:
            day = _day(to_micros(memory.occurred_at or memory.created_at))
            fields = {"date": day, "by": memory.author or memory.role}
        return cls(memory.content, {name: value for name, value in fields.items() if value is not None})

    @classmethod
    def of_message(cls, entry: HistoryMessage) -> "Quotable":
        reading = read_message(entry.format, entry.message)
        about = {"date": _day(entry.occurred_at), "by": reading.role, "number": entry.seq}
        return cls(reading.text or compact(entry.message), about)

    def part(self, reference: Reference) -> str:
        """Return what a reference covers or, if the text has changed in length since, its beginning."""
        if len(self.text) == reference.length:
            part, cut = self.text[reference.start : reference.end], bool(reference.cut)
        else:
            part = self.text[: max(reference.end - reference.start, _SHOWN_OF_A_CHANGED_TEXT)]
            cut = len(part) < len(self.text)
        return f"{part}..." if cut else part


def _day(at: int) -> str:
    return from_micros(at).date().isoformat()


def without_quotes(message: RawMessage, references: Sequence[Reference]) -> RawMessage:
    """Return the message as it reads once all its sources have gone."""
    for reference in references:
        if reference.place == "arguments":
            message = _with_arguments(message, reference, _without_content)
            continue
        body = _body(message)
        match reference.place, body:
            case "results", {"results": list()}:
                body["results"] = []
            case "text", {"text": str()}:
                body["text"] = FORGOTTEN
            case "alert", {"content": str(alert)} if ": " in alert:
                body["content"] = f"{alert.partition(': ')[0]}: {FORGOTTEN}"
            case _:
                raise _misplaced()
        message = message | {"content": compact(body)}
    return message


def with_quote(message: RawMessage, reference: Reference, source: Quotable) -> RawMessage:
    """Put one source's text into a message that `without_quotes` has returned."""
    text = source.part(reference)
    if reference.place == "arguments":
        literal = json.dumps(text, ensure_ascii=bool(reference.escaped))
        return _with_arguments(message, reference, lambda given: given.replace(json.dumps(FORGOTTEN), literal, 1))
    body = _body(message)
    if reference.place == "results":
        body["results"].append(source.about | {"text": text})
    elif reference.place == "text":
        body["text"] = text
    else:
        body["content"] = body["content"].removesuffix(FORGOTTEN) + text
    return message | {"content": compact(body)}


def _body(message: RawMessage) -> dict[str, Any]:
    if not isinstance(content := message.get("content"), str) or (body := parsed_arguments(content)) is None:
        raise _misplaced()
    return body


def _with_arguments(message: RawMessage, reference: Reference, change: Callable[[str], str]) -> RawMessage:
    calls = message.get("tool_calls")
    for position, call in enumerate(calls if isinstance(calls, list) else ()):
        match call:
            case {"id": reference.call_id, "function": {"arguments": str(arguments)}}:
                changed = list(message["tool_calls"])
                changed[position] = call | {"function": call["function"] | {"arguments": change(arguments)}}
                return message | {"tool_calls": changed}
    raise _misplaced()


def _without_content(arguments: str) -> str:
    """Keep the model's own spacing where that is possible."""
    parsed = parsed_arguments(arguments) or {}
    if not isinstance(content := parsed.get("content"), str):
        raise _misplaced()
    wanted = parsed | {"content": FORGOTTEN}
    for escaped in (False, True):
        shorter = arguments.replace(json.dumps(content, ensure_ascii=escaped), json.dumps(FORGOTTEN))
        if parsed_arguments(shorter) == wanted:
            return shorter
    return compact(wanted)


def _misplaced() -> InvalidInputError:
    return InvalidInputError("name a place that their message does not have", field="references")
