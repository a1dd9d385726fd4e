"""This process's connections to a SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import FileIO
from pathlib import Path

from memline.forking import ForkAware, delay_forks

BUSY_SECONDS = 60
_SETTINGS = ("synchronous = FULL", "secure_delete = ON", "journal_size_limit = 16777216")


@dataclass
class _OpenFile:
    """What all of this process's pools have open on one file."""

    connections: set[sqlite3.Connection] = field(default_factory=set)
    handle: FileIO | None = None


_open_files: dict[tuple[int, int], _OpenFile] = {}
"""By device and inode."""
_open_files_lock = threading.RLock()


class ConnectionPool(ForkAware):
    def __init__(self, path: Path) -> None:
        super().__init__()
        status = path.stat()
        self._path, self._identity = path, (status.st_dev, status.st_ino)
        self._idle: list[sqlite3.Connection] = []
        self.closed = False

    @contextmanager
    def connection(self, *, shared: bool = True) -> Iterator[sqlite3.Connection]:
        """Lend a connection. One that is not `shared` is new, has cached no pages, and is closed afterwards."""
        with delay_forks():
            connection = self._borrow() if shared else self._open()
            try:
                yield connection
            finally:
                if connection.in_transaction:
                    connection.rollback()
                if shared and not self.closed:
                    self._idle.append(connection)
                else:
                    self._close(connection)

    @contextmanager
    def raw_file(self) -> Iterator[FileIO]:
        """Lend the file itself, to one thread at a time.

        Closing any handle on a file drops all of a process's POSIX locks on it, SQLite's too. So this one is closed
        only with the process's last connection.
        """
        with self.connection():
            with _open_files_lock:
                file = _open_files[self._identity]
                file.handle = file.handle or FileIO(self._path, "r+")
            yield file.handle

    def close(self) -> None:
        self.closed = True
        with delay_forks():
            self.release_before_fork()

    def release_before_fork(self) -> None:
        while self._idle:
            self._close(self._idle.pop())

    def _borrow(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._open()

    def _open(self) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?mode=rw"  # A file that has gone is an error, not a new empty one.
        with _open_files_lock:
            connection = sqlite3.connect(
                address, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            _open_files.setdefault(self._identity, _OpenFile()).connections.add(connection)
        try:
            for setting in _SETTINGS:
                connection.execute(f"PRAGMA {setting}")
        except sqlite3.Error:
            self._close(connection)
            raise
        return connection

    def _close(self, connection: sqlite3.Connection) -> None:
        connection.close()
        with _open_files_lock:
            file = _open_files[self._identity]
            file.connections.remove(connection)
            if not file.connections:
                del _open_files[self._identity]
                if file.handle:
                    file.handle.close()
