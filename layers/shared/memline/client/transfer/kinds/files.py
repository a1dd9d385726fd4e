"""Files."""

from collections.abc import Iterator
from functools import partial

from memline.client import files
from memline.client.calls import Plan, ask, space_path
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts, write_content
from memline.domain import limits
from memline.wire.files import FileContent, FileInfo
from memline.wire.records import (
    BytesRecord,
    FileRecord,
)
from memline.wire.transfer import (
    ImportFile,
)


def _export(export: Export) -> Plan[None]:
    after = None
    while found := (yield from files.list_files(export.space.name, after=after, limit=limits.PAGE)):
        for file in found:
            yield from export.record_with_parts(partial(_export_one, file))
        after = found[-1].key


def _export_one(file: FileInfo, export: Export) -> Plan[None]:
    path = space_path(export.space.name, "/files/content")
    first = yield from ask(FileContent, "GET", path, key=file.key)
    export.write(FileRecord(name=file.key, size=first.size, updated_at=file.updated_at))
    yield from write_content(export, path, first, key=file.key)


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for record, parts in items:
        yield from target.send_in_parts("file", ImportFile, record, parts)


KIND = ExportedKind(FileRecord, "files", _export, _restore, (BytesRecord,))
