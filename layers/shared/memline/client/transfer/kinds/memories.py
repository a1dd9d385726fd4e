"""Memories that are neither a message's nor a chunk."""

from collections.abc import Iterator

from memline.client.calls import Plan, batched
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.domain import limits
from memline.wire.records import (
    MemoryRecord,
)
from memline.wire.transfer import (
    ImportMemories,
)


def _export(export: Export) -> Plan[None]:
    return export.pages("memories")


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for batch in batched((record for record, _ in items), limits.IMPORT_RECORDS):
        yield from target.send("memories", ImportMemories, records=batch)


KIND = ExportedKind(MemoryRecord, "memories", _export, _restore)
