"""Facts that a chat model has written. They come after the memories and threads that hold their sources."""

from collections.abc import Iterator

from memline.client.calls import Plan, batched
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.domain import limits
from memline.domain.errors import NotFoundError
from memline.wire.records import FactRecord
from memline.wire.transfer import ImportFacts


def _export(export: Export) -> Plan[None]:
    try:
        yield from export.pages("facts")
    except NotFoundError as error:
        if error.code != "no_such_route":  # A server that is too old for the route has no facts.
            raise


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for records in batched((record for record, _ in items), limits.IMPORT_RECORDS):
        yield from target.send("facts", ImportFacts, records=records)


KIND = ExportedKind(FactRecord, "facts", _export, _restore)
