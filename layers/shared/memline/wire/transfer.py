"""Taking records out of a space, and putting them in."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from memline.domain import limits
from memline.domain.optional_fields import when_set
from memline.wire.fields import Answer, Id, Name, Request
from memline.wire.memories import check_distinct_ids
from memline.wire.records import (
    AgentRecord,
    BlockRecord,
    BlockVersionRecord,
    BytesRecord,
    ChunkRecord,
    DocumentRecord,
    FactRecord,
    FileRecord,
    ItemRecord,
    MemoryRecord,
    MessageRecord,
    SpaceRecord,
    ThreadRecord,
)

Outcome = Literal["created", "replaced", "unchanged", "kept", "left_out"]
"""`kept`: the space has another version, or has forgotten or deleted it. `left_out`: a kind that is only exported."""

_FEW = Field(max_length=limits.IMPORT_RECORDS, fail_fast=True)


class RecordPage(Answer):
    records: list[dict[str, Any]] = Field(description="Lines of an export.")
    next: str | None
    embedder: str | None = when_set("The model behind the vectors in them, if the space has changed its embedder.")


class ImportRequest(Request):
    embedder: Id | None = Field(None, description="The model behind the vectors. Another's are left out.")
    overwrite: bool = Field(False, description="Also replace what the space has, or has forgotten or deleted.")
    dry_run: bool = False

    def outcome(self, *, known: bool, alive: bool, same: bool) -> Outcome:
        """Decide what becomes of a record. `known` is also true of what has been forgotten or deleted."""
        if not known or (self.overwrite and not alive):
            return "created"
        return "unchanged" if alive and same else "replaced" if self.overwrite else "kept"

    def writes(self, outcome: Outcome) -> bool:
        return outcome in ("created", "replaced") and not self.dry_run


class ImportSpace(ImportRequest):
    record: SpaceRecord


class ImportMemories(ImportRequest):
    records: Annotated[list[MemoryRecord], _FEW]

    @model_validator(mode="after")
    def _distinct_ids(self) -> Self:
        check_distinct_ids(list(self.records))
        return self


class ImportFacts(ImportRequest):
    records: Annotated[list[FactRecord], _FEW]


class ImportInParts(ImportRequest):
    """One request of an import in parts, which are sent in order. Nothing is visible until the last request."""

    upload_id: Name = Field(description="Chosen at random by the sender, and the same in every request.")
    last: bool


class ImportThread(ImportInParts):
    record: ThreadRecord
    parts: Annotated[list[MessageRecord], _FEW]


class ImportFile(ImportInParts):
    record: FileRecord
    parts: Annotated[list[BytesRecord], _FEW]


class ImportDocument(ImportInParts):
    record: DocumentRecord
    parts: Annotated[list[Annotated[BytesRecord | ChunkRecord, Field(discriminator="kind")]], _FEW]


class ImportBlock(ImportRequest):
    """A long history comes in several requests, each with the block."""

    record: BlockRecord
    parts: Annotated[list[BlockVersionRecord], Field(max_length=limits.BLOCK_VERSIONS)]


class ImportAgent(ImportRequest):
    record: AgentRecord


class ImportItems(ImportRequest):
    records: Annotated[list[ItemRecord], _FEW]


class Outcomes(Answer):
    outcomes: list[Outcome] = Field(description="One for each record; none while more parts are wanted.")


class Exported(Answer):
    records: dict[str, int] = Field(description="How many were written, by kind.")


class Imported(Answer):
    format: str
    encoding: str = Field("utf-8", description="What the file was read as.")
    spaces: list[str]
    outcomes: dict[str, dict[Outcome, int]] = Field(description="By what was imported, such as `memories`.")
    skipped: int = Field(description="Bad records that were left out.")
    problems: list[str] = Field(description="What is wrong with the first hundred of them.")
    notes: list[str] = Field(description="What was assumed or left out.")
