"""The index: rows in SQLite, and a copy of each space in use that follows them."""

import json
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from memline.adapters.embedded.columns import FieldReader
from memline.adapters.embedded.database import WANT_SCRUB, Database
from memline.adapters.embedded.table import Table
from memline.domain.errors import MemlineError
from memline.domain.filters.conditions import Fields, Filter
from memline.domain.limits import MIB
from memline.domain.ranking.index_entry import Entry
from memline.domain.ranking.parsed_query import Probe
from memline.domain.values import dump_json
from memline.ports.index import Change, Nominees, Shelf

_RESIDENT_BYTES = 512 * MIB
_PURGED_AT_ONCE = 1000

# A removal keeps its row, so that other processes learn of it and an older write cannot undo it.
_APPLY = """
REPLACE INTO entries (scope, ref, serial, entry, fields) SELECT :scope, :ref, :serial, :entry, :fields
WHERE NOT EXISTS (SELECT 1 FROM entries WHERE scope = :scope AND ref = :ref AND serial > :serial)
"""

_REMOVE_UP_TO = """
REPLACE INTO entries (scope, ref, serial) SELECT scope, ref, serial FROM entries WHERE seq <= ? AND entry IS NOT NULL
"""


class SqliteIndex:
    most_candidates = 100_000

    def __init__(self, database: Database) -> None:
        self._database = database
        self._tables: OrderedDict[Shelf, Table] = OrderedDict()
        self._lock = threading.Lock()

    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        rows = [
            {
                "scope": change.shelf.scope,
                "ref": change.ref,
                "serial": change.serial,
                "entry": change.entry and change.entry.pack(),
                "fields": change.entry and dump_json(change.fields),
            }
            for change in changes
        ]
        with self._database.transaction() as connection:
            connection.executemany(_APPLY, rows)
            if any(change.entry is None for change in changes):
                connection.execute(WANT_SCRUB)
        return {}

    def search(self, shelf: Shelf, probe: Probe, filter: Filter | None, limit: int) -> Nominees:
        with self._caught_up(shelf) as (table, read):
            return table.search(probe, filter, limit, read)

    def around(self, shelf: Shelf, entries: Sequence[Entry], reach: int, filter: Filter | None) -> list[Entry]:
        with self._caught_up(shelf) as (table, read):
            return table.around(entries, reach, filter, read)

    @contextmanager
    def _caught_up(self, shelf: Shelf) -> Iterator[tuple[Table, FieldReader]]:
        table = self._table(shelf)
        with table.lock, self._database.snapshot() as connection:
            size = table.size
            query = "SELECT seq, ref, entry FROM entries WHERE scope = ? AND seq > ? ORDER BY seq"
            for seq, ref, entry in connection.execute(query, (shelf.scope, table.seq)):
                table.put(seq, ref, entry and Entry.unpack(entry))
            yield table, partial(_fields, connection, shelf)
        if table.size != size:
            self._evict()

    def purge(self, shelf: Shelf) -> None:
        size = "coalesce(length(entry) + length(fields), 0)"
        while self._database.purge("entries", ("scope", shelf.scope), size, _PURGED_AT_ONCE):
            pass
        with self._lock:
            self._tables.pop(shelf, None)

    def flaw(self) -> None:
        """The entries share their file, and so their fate, with the store."""

    def begin_rebuild(self, started_at: int) -> int:
        """The replacement is the rows that are written after this one."""
        with self._database.connection() as connection:
            return int(connection.execute("SELECT coalesce(max(seq), 0) FROM entries").fetchone()[0])

    def refill(self, rebuild: int, changes: Sequence[Change]) -> dict[int, MemlineError]:
        return self.apply(changes)

    def finish_rebuild(self, rebuild: int) -> None:
        with self._database.transaction() as connection:
            if connection.execute(_REMOVE_UP_TO, (rebuild,)).rowcount:
                connection.execute(WANT_SCRUB)

    def _table(self, shelf: Shelf) -> Table:
        with self._lock:
            table = self._tables.pop(shelf, None)
            self._tables[shelf] = table = Table(shelf.width) if table is None or table.mostly_dead else table
            return table

    def _evict(self) -> None:
        with self._lock:
            resident = sum(table.size for table in self._tables.values())
            while resident > _RESIDENT_BYTES and len(self._tables) > 1:
                resident -= self._tables.popitem(last=False)[1].size


def _fields(connection: sqlite3.Connection, shelf: Shelf, after: int) -> Iterator[tuple[str, Fields]]:
    query = "SELECT ref, fields FROM entries WHERE scope = ? AND seq > ? AND entry IS NOT NULL"
    return ((ref, json.loads(fields)) for ref, fields in connection.execute(query, (shelf.scope, after)))
