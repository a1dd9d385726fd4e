"""Counters, which are exported and imported through their ordinary routes."""

from collections.abc import Iterator

from memline.client import files
from memline.client.calls import Plan, drain, space_path
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.wire.files import CounterPage
from memline.wire.records import (
    CounterRecord,
)


def _export(export: Export) -> Plan[None]:
    for page in (yield from drain(CounterPage, space_path(export.space.name, "/counters"))):
        for name, value in page.counters.items():
            if value:  # A counter at 0 is the same as one that was never incremented.
                export.write(CounterRecord(name=name, value=value))


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for record, _ in items:
        value = yield from files.counter(target.space, record.name)
        outcome = target.options.outcome(known=value != 0, alive=value != 0, same=value == record.value)
        if target.options.writes(outcome):
            yield from files.increment(target.space, record.name, record.value - value)
        target.outcomes[outcome] += 1


KIND = ExportedKind(CounterRecord, "counters", _export, _restore)
