"""Documents, with their source files and their chunks."""

import time
from collections.abc import Iterator
from functools import partial

from memline.client import documents
from memline.client.calls import Pause, Plan, ask, space_path
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts, write_content
from memline.domain.errors import UnavailableError
from memline.wire.files import FileContent
from memline.wire.records import (
    BytesRecord,
    ChunkRecord,
    DocumentRecord,
)
from memline.wire.transfer import (
    ImportDocument,
)

_PATIENCE_SECONDS = 600


def _export(export: Export) -> Plan[None]:
    for document in (yield from documents.list_documents(export.space.name)):
        yield from export.record_with_parts(partial(_export_one, document.name))


def _export_one(name: str, export: Export) -> Plan[None]:
    """Export one document. If its file has been accepted but not yet ingested, wait for that first."""
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while (info := (yield from documents.info(export.space.name, name))).status == "queued":
        if time.monotonic() > give_up:
            raise UnavailableError(f"the document {name} is still being read; export again later", code="still_queued")
        yield Pause(0.2)
    if info.version:
        page = yield from export.page(f"documents/{name}")
        path = space_path(export.space.name, f"/documents/{name}/content")
        yield from write_content(export, path, (yield from ask(FileContent, "GET", path)))
        yield from export.pages(f"documents/{name}", page.next)  # Refused if it has been replaced since the first.


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for record, parts in items:
        yield from target.send_in_parts("document", ImportDocument, record, parts)


KIND = ExportedKind(DocumentRecord, "documents", _export, _restore, (BytesRecord, ChunkRecord))
