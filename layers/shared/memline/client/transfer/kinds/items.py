"""The kinds of record that the service exports and imports by itself, which the client only passes on."""

from collections.abc import Iterator

from memline.client.calls import Plan, batched
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.domain import limits
from memline.domain.errors import NotFoundError
from memline.wire.records import ItemRecord
from memline.wire.transfer import ImportItems


def _export(export: Export) -> Plan[None]:
    try:
        yield from export.pages("items")
    except NotFoundError as error:
        if error.code != "no_such_route":  # A server that is too old for the route has no such records.
            raise


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for records in batched((record for record, _ in items), limits.IMPORT_RECORDS):
        yield from target.send("items", ImportItems, records=records)


KIND = ExportedKind(ItemRecord, "items", _export, _restore)
