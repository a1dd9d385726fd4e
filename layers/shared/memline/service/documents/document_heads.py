"""A document as it is stored. Its head holds one strand of chunks, so one write switches every chunk at once."""

from typing import Any, Literal

from pydantic import BaseModel

from memline.domain.text.formats import Format
from memline.domain.time import from_micros
from memline.ports.store import Delete, Put, Store, Write, get_one
from memline.service.files.files import File
from memline.service.storage.heads import Head
from memline.service.storage.keys import Kind, Scope
from memline.service.storage.logs import let_go
from memline.wire.documents import DocumentInfo, DocumentOptions, Ingested


class Edition(BaseModel):
    """One file of a document. The fields from `format` on are known once it has been read."""

    source: File
    options: DocumentOptions
    sha256: str | None
    format: Format | None = None
    chunks: int = 0
    pages: int | None = None
    pages_without_text: int | None = None

    def repeats(self, sha256: str | None, options: DocumentOptions) -> bool:
        return self.sha256 == sha256 and self.options.model_dump_json() == options.model_dump_json()


class DocumentHead(Head):
    """Once the document is deleted, only its version and time remain."""

    version: int = 0
    at: int = -(2**63)
    """The time of the last put or delete, by which late ones are judged."""
    current: Edition | None = None
    waiting: Edition | None = None
    """The file that a job is to read. That job lets its strands go if it finds another here."""
    error: dict[str, Any] | None = None

    def result(self, outcome: Literal["created", "replaced", "unchanged"]) -> Ingested:
        assert self.current
        counts = self.current.model_dump(include={"chunks", "pages", "pages_without_text"})
        return Ingested(outcome=outcome, version=self.version, **counts)

    def info(self) -> DocumentInfo:
        now = self.current
        facts = {**vars(now.options), **vars(now), "size": now.source.size} if now else {}
        return DocumentInfo(
            name=self.name or "",
            status="queued" if self.waiting else "failed" if self.error else "ready",
            error=self.error,
            version=self.version if now else 0,
            created_at=from_micros(self.created_at),
            updated_at=from_micros(self.updated_at),
            **facts,
        )

    def released_by(self, new: "DocumentHead") -> list[str]:
        return [self.strand, self.current.source.strand] if self.current and new.strand != self.strand else []


def load_head(store: Store, scope: Scope, ref: str) -> DocumentHead:
    return DocumentHead.of(get_one(store, scope.key(Kind.THREAD, ref)))


def switch(scope: Scope, name: str, old: DocumentHead, new: DocumentHead, now: int) -> list[Write]:
    """Return the writes that turn one head into the other, provided that `old` is still current."""
    key, listing = scope.key(Kind.THREAD, scope.document_ref(name)), scope.key(Kind.DOCUMENT_NAME, name)
    writes: list[Write] = [Put(key, new.model_dump_json().encode(), old.revision)]
    if new.name != old.name:
        writes.append(Put(listing, b"") if new.name else Delete(listing, shred=True))
    return [*writes, *(let_go(scope, strand, now) for strand in old.released_by(new))]
