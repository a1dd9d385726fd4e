"""The first pass over a file, which finds all that is wrong with it before anything is imported."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from memline.client.calls import Pause, Plan
from memline.client.transfer.readers.source import Line
from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.wire.records import BytesRecord, ExportRecord, MemoryRecord, Part, SpaceRecord

_PROBLEMS_KEPT = 100
_ITEMS_BETWEEN_PAUSES = 500


def grouped(lines: Iterable[Line]) -> Iterator[tuple[Line, Iterator[Line]]]:
    """Yield each record with the parts that follow it. A bad line counts among them if the record expects any."""
    remaining = iter(lines)
    ahead = [next(remaining, None)]

    def parts(expected: int) -> Iterator[Line]:
        while line := next(remaining, None):
            if not (isinstance(line.record, Part) or (expected > 0 and isinstance(line.record, InvalidInputError))):
                break
            expected -= len(line.record.span()) if isinstance(line.record, Part) else 0
            yield line
        ahead[0] = line

    while head := ahead[0]:
        yield head, (own := parts(sum(head.record.parts().values()) if isinstance(head.record, ExportRecord) else 0))
        for _ in own:
            pass


@dataclass
class Findings:
    """What the first pass has found. An item is a record together with its parts."""

    items: int = 0
    lines: int = 0
    bad: set[int] = field(default_factory=set)
    """The positions of the items that cannot be imported."""
    problems: list[str] = field(default_factory=list)
    _first_lines: dict[str, int] = field(default_factory=dict)
    _widths: dict[str, int] = field(default_factory=dict)

    def check(self, head: Line, parts: Iterator[Line]) -> None:
        number, error = self._fault(head, parts) or (0, None)
        if error:
            self.bad.add(self.items)
            if len(self.problems) < _PROBLEMS_KEPT:
                self.problems.append(f"line {number:,}: {error}")
        self.items += 1

    def _fault(self, head: Line, parts: Iterator[Line]) -> tuple[int, object] | None:
        self.lines += 1
        if isinstance(record := head.record, InvalidInputError | Part):
            problem = record if isinstance(record, Exception) else "is a part, and what it belongs to is missing"
            return head.number, problem
        key = digest(head.space, record.named(), record.key() or "")
        if key in self._first_lines:
            return head.number, f"repeats the {record.named()} of line {self._first_lines[key]:,}"
        self._first_lines[key] = head.number
        return self._wrong_width(head.number, head.space, record) or self._wrong_parts(head.number, record, parts)

    def _wrong_width(self, number: int, space: str, record: ExportRecord) -> tuple[int, str] | None:
        width = record.width if isinstance(record, SpaceRecord) else None
        width = len(record.vector) if isinstance(record, MemoryRecord) and record.vector else width
        if width and self._widths.setdefault(space, width) != width:
            return number, f"vector: has {width} numbers, and those before it have {self._widths[space]}"
        return None

    def _wrong_parts(self, number: int, record: ExportRecord, parts: Iterator[Line]) -> tuple[int, object] | None:
        if not (expected := record.parts()):
            stray = next(parts, None)
            return (stray.number, "is a part, and what it belongs to is missing") if stray else None
        done, hashed = dict.fromkeys(expected, 0), hashlib.sha256()
        for line in parts:
            self.lines += 1
            if not isinstance(part := line.record, Part):
                return line.number, part
            if done.get(type(part)) != part.span().start or part.span().stop > expected[type(part)]:
                return line.number, f"is not the next part of the {record.named()} of line {number:,}"
            done[type(part)] = part.span().stop
            hashed.update(part.content_base64 if isinstance(part, BytesRecord) else b"")
        if done != expected:
            return number, f"some of this {record.named()}'s parts are missing"
        if getattr(record, "sha256", hashed.hexdigest()) != hashed.hexdigest():
            return number, "sha256: is not that of the bytes that follow"
        return None


def check_lines(lines: Iterable[Line], progress: Callable[[int], None]) -> Plan[Findings]:
    findings = Findings()
    for head, parts in grouped(lines):
        findings.check(head, parts)
        if findings.items % _ITEMS_BETWEEN_PAUSES == 0:
            progress(findings.lines)
            yield Pause(0)  # Let an event loop do its other work.
    return findings
