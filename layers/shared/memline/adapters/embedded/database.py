"""The SQLite file: its schema, connections and transactions. Several processes may have it open."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memline.domain.errors import ConfigurationError, MemlineError, UnavailableError, newer_format
from memline.domain.limits import MIB

FILE_NAME = "memline.db"
FORMAT = 1
WANT_SCRUB = "UPDATE upkeep SET scrub_wanted = scrub_wanted + 1"

_APPLICATION_ID = 0x4D4C494E
_BUSY_SECONDS = 60
_SCHEMA = """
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


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._idle: list[sqlite3.Connection] = []
        self._writing = threading.Lock()
        self._closed = False
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._prepare()
        except OSError as error:
            raise ConfigurationError(f"cannot use {folder} as a data folder: {error.strerror}") from error
        except MemlineError:
            self.close()
            raise

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise ConfigurationError(f"the data folder {self.folder} has been closed", code="closed")
        connection = None
        try:
            connection = self._borrow()
            yield connection
        except sqlite3.Error as error:
            raise UnavailableError(self._explained(error), code="store_unavailable") from error
        finally:
            if connection:
                self._give_back(connection)

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        with self.connection() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        # Threads queue on the lock, which is quicker and fairer than SQLite's sleeping and trying again.
        with self._writing, self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def scrub(self) -> None:
        """Rewrite the file, because `secure_delete` misses the copies that SQLite leaves when it moves rows."""
        with self._writing, self.connection() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise UnavailableError("a long read keeps the write-ahead log from being emptied")

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    def _explained(self, error: sqlite3.Error) -> str:
        """SQLite reports a full disk as that, or as an I/O error, depending on which of its files met it."""
        with suppress(OSError):
            if (
                getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
                or shutil.disk_usage(self.folder).free < MIB
            ):
                return "the disk that holds the data folder is full"
        return f"{self.folder / FILE_NAME}: {error}"

    def _borrow(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = sqlite3.connect(
                self.folder / FILE_NAME, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        for setting in ("synchronous = FULL", "secure_delete = ON", "journal_size_limit = 16777216"):
            connection.execute(f"PRAGMA {setting}")
        return connection

    def _give_back(self, connection: sqlite3.Connection) -> None:
        if connection.in_transaction:
            connection.rollback()
        if self._closed:
            connection.close()
        else:
            self._idle.append(connection)

    def _prepare(self) -> None:
        with self.snapshot() as connection:
            if self._has_schema(connection):
                return
        self._use_write_ahead_log()
        with self.transaction() as connection:
            if not self._has_schema(connection):
                for statement in _SCHEMA.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT}")

    def _has_schema(self, connection: sqlite3.Connection) -> bool:
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise ConfigurationError(f"{self.folder / FILE_NAME} is another program's database")
        if (found := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise newer_format(f"the data folder {self.folder}", found, FORMAT)
        return True

    def _use_write_ahead_log(self) -> None:
        """SQLite does not wait for this lock, so two processes that create one folder have to take turns."""
        with self.connection() as connection:
            for pause in (*[0.05] * 100, None):
                try:
                    connection.execute("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:
                    if pause is None or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                        raise
                    time.sleep(pause)
