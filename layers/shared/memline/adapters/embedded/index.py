"""The index of a data folder: rows in SQLite, and for each space in use a table in memory that follows them."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from cachetools import LRUCache

from memline.adapters.embedded.columns import FieldReader
from memline.adapters.embedded.database import WANT_SCRUB, Database
from memline.adapters.embedded.table import Table
from memline.domain.errors import MemlineError
from memline.domain.filters.conditions import Fields, Filter
from memline.domain.limits import MIB
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.values import dump_json
from memline.ports.index import Change, IndexPartition, IndexResult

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
    max_limit = 100_000

    def __init__(self, database: Database) -> None:
        self._database = database
        # A table that is larger than the whole budget is still kept, alone.
        self._tables: LRUCache[IndexPartition, Table] = LRUCache(
            _RESIDENT_BYTES, getsizeof=lambda table: min(table.size, _RESIDENT_BYTES)
        )
        self._lock = threading.Lock()

    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        rows = [
            {
                "scope": change.partition.scope,
                "ref": change.ref,
                "serial": change.sequence_number,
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

    def search(
        self, partition: IndexPartition, parsed_query: ParsedQuery, filter: Filter | None, limit: int
    ) -> IndexResult:
        with self._caught_up(partition) as (table, read):
            return table.search(parsed_query, filter, limit, read)

    def around(
        self, partition: IndexPartition, entries: Sequence[IndexEntry], reach: int, filter: Filter | None
    ) -> list[IndexEntry]:
        with self._caught_up(partition) as (table, read):
            return table.around(entries, reach, filter, read)

    @contextmanager
    def _caught_up(self, partition: IndexPartition) -> Iterator[tuple[Table, FieldReader]]:
        table = self._table(partition)
        with table.lock, self._database.snapshot() as connection:
            size = table.size
            query = "SELECT seq, ref, entry FROM entries WHERE scope = ? AND seq > ? ORDER BY seq"
            for seq, ref, entry in connection.execute(query, (partition.scope, table.seq)):
                table.put(seq, ref, entry and IndexEntry.unpack(entry))
            yield table, partial(_fields, connection, partition)
        if table.size != size:
            self._measure_again(partition, table)

    def purge(self, partition: IndexPartition) -> None:
        size = "coalesce(length(entry) + length(fields), 0)"
        while self._database.purge("entries", ("scope", partition.scope), size, _PURGED_AT_ONCE):
            pass
        with self._lock:
            self._tables.pop(partition, None)

    def rebuild_reason(self) -> None:
        """Return None: the entries are in the store's own file, so they cannot be lost separately."""

    def begin_rebuild(self, started_at: int) -> int:
        """Return the number of the newest row. The replacement consists of the rows that are written after it."""
        with self._database.connection() as connection:
            return int(connection.execute("SELECT coalesce(max(seq), 0) FROM entries").fetchone()[0])

    def refill(self, rebuild: int, changes: Sequence[Change]) -> dict[int, MemlineError]:
        return self.apply(changes)

    def finish_rebuild(self, rebuild: int) -> None:
        with self._database.transaction() as connection:
            if connection.execute(_REMOVE_UP_TO, (rebuild,)).rowcount:
                connection.execute(WANT_SCRUB)

    def _table(self, partition: IndexPartition) -> Table:
        with self._lock:
            table = self._tables.get(partition)
            if table is None or table.mostly_dead:
                table = self._tables[partition] = Table(partition.width)
            return table

    def _measure_again(self, partition: IndexPartition, table: Table) -> None:
        """Store the table again, because the cache reads a table's size and evicts others only then."""
        with self._lock:
            if self._tables.get(partition) is table:
                self._tables[partition] = table


def _fields(connection: sqlite3.Connection, partition: IndexPartition, after: int) -> Iterator[tuple[str, Fields]]:
    query = "SELECT ref, fields FROM entries WHERE scope = ? AND seq > ? AND entry IS NOT NULL"
    return ((ref, json.loads(fields)) for ref, fields in connection.execute(query, (partition.scope, after)))
