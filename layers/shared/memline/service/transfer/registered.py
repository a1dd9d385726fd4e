"""Exports and imports the kinds of record that are registered as `exportable`, with no code for each kind."""

import json
from collections.abc import Iterator
from functools import partial

from memline.domain import limits
from memline.domain.errors import InvalidInputError
from memline.domain.values import dump_json
from memline.ports import Ports
from memline.ports.record_kinds import Exportable
from memline.ports.store import Put, get_one, revision_of
from memline.service.cursors import from_cursor, take_page
from memline.service.storage.spaces import Space, open_space
from memline.service.storage.transactions import retry_on_conflict
from memline.wire.problems import validate
from memline.wire.records import ItemRecord
from memline.wire.transfer import ImportItems, Outcome, Outcomes, RecordPage


def _exportable(ports: Ports) -> dict[str, tuple[str, Exportable]]:
    """Return each such kind's prefix and description, by its name in an export."""
    return {kind.exportable.name: (kind.prefix, kind.exportable) for kind in ports.registry if kind.exportable}


def export_items(ports: Ports, space: Space, cursor: str | None) -> RecordPage:
    last_type, _, last_name = (from_cursor("items", cursor) or "").partition(" ")

    def records() -> Iterator[ItemRecord]:
        for type, (prefix, _) in sorted(_exportable(ports).items()):
            if type >= last_type:
                for item in ports.store.scan(
                    space.scope.partition(prefix), after=last_name if type == last_type else None
                ):
                    yield ItemRecord(
                        type=type, name=item.key.sort, fields=json.loads(item.body), scheduled_at=item.scheduled_at
                    )

    page, rest = take_page("items", records(), limits.PAGE, lambda record: f"{record.type} {record.name}")
    return RecordPage(records=[record.line() for record in page], next=rest)


def import_items(ports: Ports, space: Space, request: ImportItems) -> Outcomes:
    """Check every record, and then store those that the space lacks. Safe to repeat."""
    kinds = _exportable(ports)
    for position, record in enumerate(request.records):
        if record.type not in kinds:
            raise InvalidInputError("is unknown here; a newer Memline may know it", field=f"records[{position}].type")
        validate(kinds[record.type][1].stored_type, record.fields, within=["records", position, "fields"])
    if not request.dry_run:
        space = open_space(ports.store, space, lambda current: current.created(ports.clock.now()))

    def attempt(record: ItemRecord) -> Outcome:
        key = space.scope.key(kinds[record.type][0], record.name)
        old, body = get_one(ports.store, key), dump_json(record.fields)
        same = old is not None and dump_json(json.loads(old.body)) == body
        outcome = request.outcome(known=old is not None, alive=old is not None, same=same)
        if request.writes(outcome):
            ports.store.commit([Put(key, body, revision_of(old), scheduled_at=record.scheduled_at)])
        return outcome

    return Outcomes(outcomes=[retry_on_conflict(partial(attempt, record)) for record in request.records])
