"""Moves the index of a folder from before format 3, which had a row for each memory, into segments."""

import json
import logging

from filelock import FileLock

from memline.adapters.embedded.database import WANT_SCRUB, Database
from memline.domain.ranking.index_entry import IndexEntry
from memline.forking import delay_forks
from memline.ports.index import Change, Index, IndexPartition

_MOVED_AT_ONCE = 2000
_WORTH_A_MESSAGE = 10_000

logger = logging.getLogger(__name__)


def move_old_index(database: Database, index: Index) -> None:
    """Nothing is embedded again. If this is interrupted, the next process that opens the folder carries on."""
    if not _has_old_index(database):
        return
    with delay_forks(), FileLock(database.folder / "create.lock"):
        if not _has_old_index(database):  # Another process has just done it.
            return
        with database.connection() as connection:
            (count,) = connection.execute("SELECT count(*) FROM entries").fetchone()
        if count >= _WORTH_A_MESSAGE:
            logger.info("Bringing the index of %s memories up to date, once", f"{count:,}")
        while _move_some(database, index):
            pass
        with database.transaction() as connection:
            connection.execute("DROP TABLE entries")
            connection.execute(WANT_SCRUB)


def _has_old_index(database: Database) -> bool:
    with database.connection() as connection:
        return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'entries'").fetchall())


def _move_some(database: Database, index: Index) -> bool:
    with database.connection() as connection:
        query = "SELECT seq, scope, entry, fields FROM entries ORDER BY seq LIMIT ?"
        rows = connection.execute(query, (_MOVED_AT_ONCE,)).fetchall()
    # A row with no entry is a removal, which only an indexer of the earlier format could have undone.
    for error in index.apply([_change(*row[1:]) for row in rows if row[2] is not None]).values():
        raise error
    if rows:
        with database.transaction() as connection:
            connection.execute("DELETE FROM entries WHERE seq <= ?", (rows[-1][0],))
    return bool(rows)


def _change(scope: str, packed: bytes, fields: bytes) -> Change:
    entry = IndexEntry.unpack(packed)
    partition = IndexPartition(scope, entry.vectors.shape[1])
    return Change(partition, entry.ref, entry.sequence_number, entry, json.loads(fields))
