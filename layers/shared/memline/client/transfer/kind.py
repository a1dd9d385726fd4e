"""What each kind of record provides for export and import, and the helpers that it is given."""

import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from memline.client.calls import Plan, ask, batched, space_path, write_key
from memline.domain import limits
from memline.domain.errors import ConflictError, NotFoundError
from memline.domain.values import dump_json
from memline.wire.files import FileContent
from memline.wire.records import BytesRecord, ExportRecord, Part
from memline.wire.spaces import SpaceInfo
from memline.wire.transfer import ImportInParts, ImportRequest, Outcome, Outcomes, RecordPage

_READ_ATTEMPTS = 5
_SPOOLED_BYTES = 16 * limits.MIB
_CHANGED = ("thread_changed", "document_changed", "file_changed")


@dataclass
class Export:
    """One space's export under way."""

    space: SpaceInfo
    vectors: bool
    file: IO[bytes]
    wrote: Callable[[list[str]], None]
    """Is called with the kinds of the records that were written."""

    def write(self, record: ExportRecord | dict[str, Any]) -> None:
        line = record.line() if isinstance(record, ExportRecord) else record
        text = dump_json(line)
        for ending in "\x85\u2028\u2029":  # Some tools would end the line there.
            text = text.replace(ending.encode(), b"\\u%04x" % ord(ending))
        self.file.write(text + b"\n")
        self.wrote([line["kind"]])

    def page(self, path: str, cursor: str | None = None) -> Plan[RecordPage]:
        """Write one page of a route under S/export/."""
        path = space_path(self.space.name, f"/export/{path}")
        page = yield from ask(RecordPage, "GET", path, cursor=cursor, vectors=self.vectors or None)
        for record in page.records:
            if page.embedder not in (None, self.space.embedder):  # It has changed since the space's line was written.
                for field_name in ("vector", "embedding_base64", "word_vectors_base64"):
                    (record.get("memory") or record).pop(field_name, None)
            self.write(record)
        return page

    def pages(self, path: str, cursor: str | None = None) -> Plan[None]:
        while cursor := (yield from self.page(path, cursor)).next:
            pass

    def record_with_parts(self, write: Callable[["Export"], Plan[None]]) -> Plan[None]:
        """Write a record with all of its parts, or nothing if it has been deleted.

        A change meanwhile starts it again.
        """
        for attempt in range(1, _READ_ATTEMPTS + 1):
            kinds: list[str] = []
            with SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
                try:
                    yield from write(Export(self.space, self.vectors, spool, kinds.extend))
                except NotFoundError as error:
                    if error.field is None:  # A wrong route must not pass for a deletion.
                        raise
                    return
                except ConflictError as error:
                    if error.code not in _CHANGED or attempt == _READ_ATTEMPTS:
                        raise
                    continue
                spool.seek(0)
                shutil.copyfileobj(spool, self.file)
            self.wrote(kinds)
            return


@dataclass
class Import:
    """One space's import under way."""

    space: str
    options: ImportRequest
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """What has become of this kind's records."""

    def send(self, path: str, kind: type[ImportRequest], **fields: Any) -> Plan[list[Outcome]]:
        """Make one request to a route under S/import/, with records that have been checked."""
        request = kind.model_construct(**vars(self.options), **fields)
        path = space_path(self.space, f"/import/{path}")
        outcomes = (yield from ask(Outcomes, "POST", path, request, once=write_key(None))).outcomes
        self.outcomes.update(outcomes)
        return outcomes

    def send_in_parts(
        self,
        path: str,
        kind: type[ImportInParts],
        record: ExportRecord,
        parts: Iterable[Part],
        *,
        brief: ExportRecord | None = None,
    ) -> Plan[None]:
        """Send a record and its parts, in as many requests as they need.

        `brief` is sent in place of a large record until the last request, which then has no parts.
        """
        upload_id, batches = (
            secrets.token_hex(16),
            batched(() if self.options.dry_run else parts, limits.IMPORT_RECORDS),
        )
        batch = next(batches, [])
        while True:
            following = next(batches, None if not (brief and batch) else [])
            last = following is None
            shown = record if last else brief or record
            if (yield from self.send(path, kind, record=shown, parts=batch, upload_id=upload_id, last=last)) or last:
                return
            batch = following or []


RecordWithParts = tuple[Any, Iterator[Any]]
"""A record and its parts, which can be read only until the next item is taken."""


@dataclass(frozen=True)
class ExportedKind:
    """How one kind of record is exported and imported."""

    record: type[ExportRecord]
    plural: str
    export: Callable[[Export], Plan[None]] | None
    """Writes every such record of a space. None for a kind that only other formats have."""
    restore: Callable[[Import, Iterator[RecordWithParts]], Plan[None]]
    """Imports a run of such records, and counts an outcome for each. It must be safe to repeat."""
    parts: tuple[type[Part], ...] = ()


def write_content(export: Export, path: str, first: FileContent, **parameters: Any) -> Plan[None]:
    """Write the bytes of a file whose first part has been read."""
    part, offset = first, 0
    while offset < first.size:
        if offset:
            part = yield from ask(FileContent, "GET", path, start=offset, **parameters)
        if part.etag != first.etag:
            raise ConflictError("a file keeps being replaced while it is read", code="file_changed")
        content = part.content_base64[: first.size - offset]
        export.write(BytesRecord(offset=offset, content_base64=content))
        offset += len(content)
