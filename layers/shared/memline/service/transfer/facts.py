"""Exports and imports facts. They follow the threads in an export, so an import finds their sources in place."""

from functools import partial
from itertools import islice
from typing import Any

from memline.domain.facts.sources import FACT_ID_PREFIX, supports
from memline.ports import Ports
from memline.ports.store import ABSENT
from memline.service.cursors import AnswerBudget, from_cursor, to_cursor
from memline.service.storage.facts import put_source
from memline.service.storage.keys import Prefix
from memline.service.storage.memories import load_records
from memline.service.storage.spaces import Space
from memline.service.storage.transactions import retry_on_conflict
from memline.service.storage.vectors import load_embedded
from memline.service.transfer.exporting import exported_fields, record_page
from memline.service.transfer.importing import admit, import_outcome, restored, restoring
from memline.wire.records import FactRecord
from memline.wire.transfer import ImportFacts, Outcome, Outcomes, RecordPage

_PAGE = 100


def export_facts(ports: Ports, space: Space, cursor: str | None, vectors: bool) -> RecordPage:
    scope, now, position = space.scope, ports.clock.now(), from_cursor("facts", cursor)
    listing = ports.store.scan(
        scope.partition(Prefix.BY_ID), after=position or FACT_ID_PREFIX, before=f"{FACT_ID_PREFIX}~", page=_PAGE
    )
    ids, budget = [item.key.sort for item in islice(listing, _PAGE)], AnswerBudget()
    records: list[dict[str, Any]] = []
    for memory_id, item in zip(ids, load_embedded(ports.store, space, map(scope.ref, ids)), strict=True):
        if (memory := item.record.alive(now)) and memory.sources:
            if not budget.admits(line := FactRecord.model_construct(**exported_fields(item, vectors)).line()):
                return record_page(space, records, to_cursor("facts", position))
            records.append(line)
        position = memory_id
    return record_page(space, records, to_cursor("facts", position if len(ids) == _PAGE else None))


def import_facts(ports: Ports, space: Space, request: ImportFacts) -> Outcomes:
    """Store each fact whose sources the space has. Any other counts as `kept`, like a memory that it has forgotten."""
    space, facts = admit(ports, space, request.records, request)
    return Outcomes(outcomes=[retry_on_conflict(partial(_import, ports, space, fact, request)) for fact in facts])


def _import(ports: Ports, space: Space, given: FactRecord, request: ImportFacts) -> Outcome:
    scope, now = space.scope, ports.clock.now()
    sources = load_records(ports.store, scope, map(scope.ref, given.sources))
    for source, quote in zip(sources, given.quotes, strict=True):
        would_be_imported = request.dry_run and (request.overwrite or source.revision == ABSENT)
        if not (would_be_imported or supports(source.alive(now), quote)):
            return "kept"
    (old,) = load_embedded(ports.store, space, [scope.ref(given.id)])
    new = restored(old.record, given, request, ports.clock)
    outcome = import_outcome(old, new, given, request, now)
    if request.writes(outcome):
        links = [put_source(scope, s, [*(s.fact_refs or ()), new.ref], s.sentences_read) for s in sources]
        ports.store.commit([*links, *restoring(space, old, new, given, request, now)])
    return outcome
