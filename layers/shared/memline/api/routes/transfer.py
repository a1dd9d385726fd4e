"""Export and import."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from memline.api.routing import SPACE, Call, CursorParameter, PathName, Routes
from memline.service.transfer import exporting, facts, importing, importing_agents, importing_in_parts, registered
from memline.wire.transfer import (
    ImportAgent,
    ImportBlock,
    ImportDocument,
    ImportFacts,
    ImportFile,
    ImportItems,
    ImportMemories,
    ImportSpace,
    ImportThread,
    Outcomes,
    RecordPage,
)

routes = Routes("export and import")

_IncludeVectors = Annotated[bool, Query(description="Also those that the service has made.")]


@routes("GET", f"{SPACE}/export/memories")
def export_memories(
    call: Call, space: PathName, cursor: CursorParameter = None, vectors: _IncludeVectors = False
) -> RecordPage:
    """Export the memories that are neither a message's nor a chunk"""
    return exporting.export_memories(call.ports, call.space(space), cursor, vectors)


@routes("GET", f"{SPACE}/export/threads/<thread>")
def export_thread(
    call: Call, space: PathName, thread: PathName, cursor: CursorParameter = None, vectors: _IncludeVectors = False
) -> RecordPage:
    """Export a thread, with its state, messages and their memories"""
    return exporting.export_thread(call.ports, call.space(space), thread, cursor, vectors)


@routes("GET", f"{SPACE}/export/documents/<document>")
def export_document(
    call: Call, space: PathName, document: PathName, cursor: CursorParameter = None, vectors: _IncludeVectors = False
) -> RecordPage:
    """Export a document's record and chunks"""
    return exporting.export_document(call.ports, call.space(space), document, cursor, vectors)


@routes("GET", f"{SPACE}/export/facts")
def export_facts(
    call: Call, space: PathName, cursor: CursorParameter = None, vectors: _IncludeVectors = False
) -> RecordPage:
    """Export the facts that a chat model has written"""
    return facts.export_facts(call.ports, call.space(space), cursor, vectors)


@routes("POST", f"{SPACE}/import/facts", writes=True)
def import_facts(call: Call, space: PathName, body: ImportFacts) -> Outcomes:
    """Import facts, after their sources"""
    return facts.import_facts(call.ports, call.space(space), body)


@routes("GET", f"{SPACE}/export/items")
def export_items(
    call: Call, space: PathName, cursor: CursorParameter = None, vectors: _IncludeVectors = False
) -> RecordPage:
    """Export the records of every kind that has no route of its own"""
    return registered.export_items(call.ports, call.space(space), cursor)


@routes("POST", f"{SPACE}/import/items", writes=True)
def import_items(call: Call, space: PathName, body: ImportItems) -> Outcomes:
    """Import records of the kinds that have no route of their own"""
    return registered.import_items(call.ports, call.space(space), body)


@routes("POST", f"{SPACE}/import/space", writes=True)
def import_space(call: Call, space: PathName, body: ImportSpace) -> Outcomes:
    """Create a space as an export describes it"""
    return importing.import_space(call.ports, call.space(space), body)


@routes("POST", f"{SPACE}/import/memories", writes=True)
def import_memories(call: Call, space: PathName, body: ImportMemories) -> Outcomes:
    """Import memories with their versions and times"""
    return importing.import_memories(call.ports, call.space(space), body)


@routes("POST", f"{SPACE}/import/thread", writes=True)
def import_thread(call: Call, space: PathName, body: ImportThread) -> Outcomes:
    """Import a thread"""
    return importing_in_parts.import_thread(call.ports, call.space(space), body, call.idempotency(body))


@routes("POST", f"{SPACE}/import/file", writes=True)
def import_file(call: Call, space: PathName, body: ImportFile) -> Outcomes:
    """Import a file"""
    return importing_in_parts.import_file(call.ports, call.space(space), body, call.idempotency(body))


@routes("POST", f"{SPACE}/import/document", writes=True)
def import_document(call: Call, space: PathName, body: ImportDocument) -> Outcomes:
    """Import a document, with its source file and its chunks"""
    return importing_in_parts.import_document(call.ports, call.space(space), body, call.idempotency(body))


@routes("POST", f"{SPACE}/import/block", writes=True)
def import_block(call: Call, space: PathName, body: ImportBlock) -> Outcomes:
    """Import a block, with its history"""
    return importing_agents.import_block(call.ports, call.space(space), body)


@routes("POST", f"{SPACE}/import/agent", writes=True)
def import_agent(call: Call, space: PathName, body: ImportAgent) -> Outcomes:
    """Import an agent's settings"""
    return importing_agents.import_agent(call.ports, call.space(space), body)
