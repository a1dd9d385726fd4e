"""What was on its way to webhooks. It is exported as its owner's data, but an import must not send it again."""

from collections.abc import Iterator

from memline.client import webhooks
from memline.client.calls import Plan
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.wire.records import DeliveryRecord


def _export(export: Export) -> Plan[None]:
    for found in (yield from webhooks.deliveries(export.space.name)):
        if found.payload:
            export.write(
                DeliveryRecord(name=found.id, webhook=found.webhook, status=found.status, payload=found.payload)
            )


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    target.outcomes["left_out"] += sum(1 for _ in items)
    yield from ()


KIND = ExportedKind(DeliveryRecord, "deliveries", _export, _restore)
