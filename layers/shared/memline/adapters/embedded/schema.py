"""The tables of a data folder's SQLite file: creating them, and migrating those of an earlier format."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from memline.domain.errors import ConfigurationError, newer_format
from memline.forking import delay_forks

FORMAT = 3

_APPLICATION_ID = 0x4D4C494E

# The columns' names are stored: `due` is an item's scheduled time, `serial` a sequence number, and `lane` a queue.
_FIRST_FORMAT = """
CREATE TABLE items (
    partition TEXT NOT NULL, sort TEXT NOT NULL, revision TEXT NOT NULL, due INTEGER, keep_until INTEGER,
    body BLOB NOT NULL, UNIQUE (partition, sort)
);
CREATE INDEX items_due ON items (due) WHERE due IS NOT NULL;
CREATE INDEX items_keep_until ON items (keep_until) WHERE keep_until IS NOT NULL;

CREATE TABLE entries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, ref TEXT NOT NULL, serial INTEGER NOT NULL,
    entry BLOB, fields BLOB, UNIQUE (scope, ref)
);
CREATE INDEX entries_feed ON entries (scope, seq);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, lane TEXT NOT NULL, grp TEXT NOT NULL, arrived_at INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0, visible_at INTEGER NOT NULL DEFAULT 0, reason TEXT, body TEXT NOT NULL
);
CREATE INDEX messages_order ON messages (lane, grp, id);

CREATE TABLE upkeep (scrub_wanted INTEGER NOT NULL, next_scrub INTEGER NOT NULL);
INSERT INTO upkeep VALUES (0, 0)
"""

# Format 2 keeps the time of the latest write. A migrated folder starts from the latest that its rows show: that of an
# index entry, a queued message, a pending write ("p") or an erase ("s").
_SECOND_FORMAT = """
ALTER TABLE upkeep RENAME COLUMN next_scrub TO latest_stamp;
UPDATE upkeep SET latest_stamp = max(
    (SELECT coalesce(max(serial), 0) FROM entries),
    (SELECT coalesce(max(arrived_at), 0) FROM messages),
    (SELECT coalesce(max(substr(sort, 2, 17) + 0), 0) FROM items WHERE partition GLOB 'p|*'),
    (SELECT coalesce(max(json_extract(CAST(body AS TEXT), '$.erased_at')), 0) FROM items WHERE partition GLOB 's|*')
)
"""

# Format 3 keeps the index as items. `old_index.py` moves the rows of `entries` there, and then drops that table.
_THIRD_FORMAT = "DROP INDEX entries_feed"

_MIGRATIONS = (_FIRST_FORMAT, _SECOND_FORMAT, _THIRD_FORMAT)
"""Each script migrates from the format before it. A new file runs them all."""


def create_if_missing(path: Path) -> None:
    """Create the file, unless it exists. It appears whole, so one that is empty has been damaged."""
    if not path.exists():
        with delay_forks(), FileLock(path.with_name("create.lock")):
            if not path.exists():
                _create(path)
    # Checked before SQLite opens it, which would take it for a new one and delete its write-ahead log.
    if path.stat().st_size == 0:
        raise _lost(path, "is empty (0 bytes)")


def _create(path: Path) -> None:
    if (log := path.with_name(f"{path.name}-wal")).exists():
        raise _lost(path, f"is missing, although {log.name} shows that it was in use")
    unfinished = path.with_name(f"{path.name}.new")
    unfinished.unlink(missing_ok=True)
    with closing(sqlite3.connect(unfinished, isolation_level=None)) as connection:
        connection.execute("BEGIN")
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        migrate(connection, 0)
        connection.execute("DROP TABLE entries")
        connection.execute("COMMIT")
        connection.execute("PRAGMA journal_mode = WAL")
    unfinished.rename(path)


def _lost(path: Path, what: str) -> ConfigurationError:
    advice = "restore the folder from a backup, or empty it to start again"
    return ConfigurationError(f"{path} {what}; {advice}", code="damaged_folder")


def stored_format(connection: sqlite3.Connection, path: Path) -> int:
    """Return the file's format, or say why this Memline cannot open it."""
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise _lost(path, "has no tables")
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise ConfigurationError(f"{path} is another program's database")
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise newer_format(f"the data folder {path.parent}", found, FORMAT)
    return found


def migrate(connection: sqlite3.Connection, found: int) -> None:
    """Bring the tables from the format that was found to the current one, within the caller's transaction."""
    for script in _MIGRATIONS[found:]:
        for statement in script.split(";"):
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT}")
