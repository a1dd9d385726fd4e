"""A space's own record."""

from collections.abc import Iterator

from memline.client.calls import Plan
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.wire.records import (
    SpaceRecord,
)
from memline.wire.transfer import (
    ImportSpace,
)


def _export(export: Export) -> Plan[None]:
    export.write(SpaceRecord(**vars(export.space)))
    yield from ()


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for record, _ in items:
        target.options = target.options.model_copy(update={"embedder": record.embedder})  # For all that follows.
        yield from target.send("space", ImportSpace, record=record)


KIND = ExportedKind(SpaceRecord, "spaces", _export, _restore)
