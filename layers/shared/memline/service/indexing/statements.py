"""Finds, saves and loads the statements of memories. They are derived, like vectors, and saved beside the record."""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memline.domain.digest import digest
from memline.domain.errors import UnavailableError
from memline.domain.memory import searchable_text
from memline.domain.statements.finding import (
    RULES_VERSION,
    Sentence,
    fact_as_statement,
    is_person,
    pack_statements,
    possible_statements,
    without_vectors,
)
from memline.domain.time import to_micros
from memline.domain.vectors import Vectors, unit
from memline.ports.embedder import Embedder, EmbeddingRefusedError
from memline.ports.store import Delete, Put, Store, Write, revision_of
from memline.service.indexing.embedding import InlineEmbedding, embed_each
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import StoredRecord
from memline.service.storage.spaces import Space
from memline.service.storage.vectors import Embedded, load_embedded

_HEADER = struct.Struct("<32sqq")
_EPOCH = struct.Struct("<cI")
_EPOCH_MARK = b"#"
"""From epoch 1 on, a body starts with this and the epoch. A tag starts with a hexadecimal digit."""


class SavedStatements(NamedTuple):
    """The body of a memory's item of statements. A memory that has none has no item."""

    tag: bytes
    """Tells whether they belong to the memory as it is now."""
    time: int
    arrival: int
    rows: bytes
    epoch: int = 0

    @classmethod
    def of(cls, record: StoredRecord, rows: bytes, epoch: int = 0) -> "SavedStatements":
        memory = record.memory
        assert memory
        time = to_micros(memory.occurred_at or memory.created_at)
        tag = digest(RULES_VERSION, memory.content, memory.role or "", memory.author or "", time, record.arrival)
        return cls(tag.encode(), time, record.arrival, rows, epoch)

    @classmethod
    def unpack(cls, body: bytes) -> "SavedStatements":
        start, epoch = (_EPOCH.size, _EPOCH.unpack_from(body)[1]) if body.startswith(_EPOCH_MARK) else (0, 0)
        return cls._make((*_HEADER.unpack_from(body, start), body[start + _HEADER.size :], epoch))

    def pack(self) -> bytes:
        epoch = _EPOCH.pack(_EPOCH_MARK, self.epoch) if self.epoch else b""
        return epoch + _HEADER.pack(self.tag, self.time, self.arrival) + self.rows

    def describes(self, item: Embedded) -> bool:
        return item.record.memory is not None and self == self.of(item.record, self.rows, item.space.epoch)

    def in_epoch_of(self, space: Space) -> "SavedStatements":
        """Return them as rows of the space's width. Those of another epoch lose their vectors."""
        if self.epoch == space.epoch:
            return self
        # A later epoch has begun since the space was read, and its width is not known here.
        rows = without_vectors(self.rows, space.widths[self.epoch], space.width) if self.epoch < space.epoch else b""
        return self._replace(rows=rows, epoch=space.epoch)


def load_with_statements(store: Store, space: Space, refs: Iterable[str]) -> list[Embedded]:
    """Return the records with their vectors, and with their saved statements where those are still right."""
    items = load_embedded(store, space, refs, with_statements=True)
    for item in items:
        if item.saved_statements and (saved := SavedStatements.unpack(item.saved_statements.body)).describes(item):
            item.statements = saved.rows
    return items


def sentences_to_judge(item: Embedded) -> list[Sentence]:
    """Return the sentences that may be statements, unless the item has its statements already."""
    memory = item.record.memory
    if item.statements or memory is None or memory.citation or not is_person(memory.role):
        return []
    if memory.sources:
        return fact_as_statement(memory.content)
    return possible_statements(memory.content, signed=bool(memory.author))


def needs_model(embedder: Embedder | None, space: Space, item: Embedded, sentences: Sequence[Sentence]) -> bool:
    """Whether the sentences must be embedded. Where they cannot be, their wording alone decides."""
    is_own = embedder is None or embedder.name == space.embedder
    can_embed = not space.supplied and is_own and item.vectors is not None
    return can_embed and _own_vector(item, sentences) is None


def find_statements(
    embedder: Embedder | None, space: Space, work: Sequence[tuple[Embedded, list[Sentence]]]
) -> dict[str, UnavailableError]:
    """Give each item the statements among its sentences. Return the outage, by ref, of those that must wait."""
    asked = {item.record.ref: found for item, found in work if needs_model(embedder, space, item, found)}
    try:
        if embedder is None:  # An operator's command has none, and leaves these to the indexer.
            raise UnavailableError("there is no embedder here")
        texts = [[embedder.split(sentence.text)[0] for sentence in sentences] for sentences in asked.values()]
        outcomes = dict(zip(asked, embed_each(embedder, texts), strict=True))
    except UnavailableError as error:
        outcomes = dict.fromkeys(asked, error)
    outages = {}
    for item, sentences in work:
        outcome = outcomes.get(item.record.ref, _own_vector(item, sentences))
        if isinstance(outcome, UnavailableError):
            outages[item.record.ref] = outcome
        elif outcome is None or space.supplied or isinstance(outcome, EmbeddingRefusedError):
            item.statements = pack_statements(sentences, None, None, space.width)
        else:
            item.statements = pack_statements(sentences, unit(outcome), space.embedder, space.width)
    return outages


def find_inline(embedder: Embedder, inline: InlineEmbedding, space: Space, items: Sequence[Embedded]) -> bool:
    """Find the statements that the indexer has not reached yet, and return whether that was possible for all.

    Beyond the request's budget, wording alone decides.
    """
    work = [(item, sentences) for item in items if (sentences := sentences_to_judge(item))]
    for item, sentences in work:
        item.statements = pack_statements(sentences, None, None, space.width)
    afforded = [
        (item, sentences)
        for item, sentences in work
        if not needs_model(embedder, space, item, sentences) or inline.spend(len(sentences))
    ]
    for outage in find_statements(embedder, space, afforded).values():
        inline.outage = outage
    return len(afforded) == len(work)


def save_statements(item: Embedded) -> list[Write]:
    """Return the write, if one is needed, that makes the store hold the item's statements and no others."""
    saved = item.saved_statements
    if not item.statements:
        return [Delete(saved.key, saved.revision, shred=True)] if saved else []
    body = SavedStatements.of(item.record, item.statements, item.space.epoch).pack()
    if saved and saved.body == body:
        return []
    return [Put(item.scope.key(Prefix.STATEMENTS, item.record.ref), body, revision_of(saved))]


def _own_vector(item: Embedded, sentences: Sequence[Sentence]) -> Vectors | None:
    """Return the memory's vector if the sentence is all of the memory."""
    memory = item.record.memory
    if memory is None or item.vectors is None or len(item.vectors) > 1:
        return None
    return item.vectors if sentences[0].text == searchable_text(memory).strip() else None
