"""What the indexer and a rebuild write to the index, and what they undo if the space has changed meanwhile."""

from collections.abc import Sequence
from dataclasses import replace

from memline.domain.memory import fields_of
from memline.ports import Ports
from memline.ports.index import Change
from memline.service.storage.erasures import erase_again
from memline.service.storage.keys import Scope
from memline.service.storage.spaces import Space, current_spaces
from memline.service.storage.vectors import Embedded


def changes_of(item: Embedded) -> list[Change]:
    """Return the changes that bring the index up to date with a record. An earlier epoch's entry gets no vectors."""
    record, bare = item.record, replace(item, vectors=None, statements=b"")
    if record.memory is None:
        return [Change(written, record.ref, record.sequence_number) for written in item.space.index_partitions]
    return [
        Change(
            written,
            record.ref,
            record.sequence_number,
            (item if written.epoch == item.space.epoch else bare).entry(written.width),
            fields_of(record.memory),
            replaces=record.version > 1 or record.superseded_at is not None,
        )
        for written in item.space.index_partitions
    ]


def clear_late_writes(ports: Ports, items: Sequence[Embedded]) -> dict[Scope, Space]:
    """Undo writes to the index that an erase or the end of an epoch has missed. Return the spaces as they are now."""
    spaces = {item.scope: item.space for item in items}
    current = current_spaces(ports.store, set(spaces))
    for scope in spaces.keys() - current.keys():
        erase_again(ports, spaces[scope])
    removals = [
        Change(written, item.record.ref, item.record.sequence_number)
        for item in items
        if item.scope in current and current[item.scope].revision != item.space.revision
        for written in item.space.index_partitions
        if written not in current[item.scope].index_partitions
    ]
    for error in ports.index.apply(removals).values() if removals else ():
        raise error
    return current
