"""Removes the last traces of deleted rows from a SQLite file, while others go on reading and writing.

`secure_delete` overwrites a row where it lies. It misses the copies that were left behind earlier, when rows moved
between pages. Those lie in the gap that every b-tree page has between its cell pointers and its cells, which SQLite
never reads (https://www.sqlite.org/fileformat2.html#b_tree_pages). A scrub reads the file, writes zeros over the gaps
that hold anything, and then empties the write-ahead log. `VACUUM` would do too, but rewrites everything while all
writers wait.
"""

import os
import sqlite3
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import FileIO

from filelock import FileLock

from memline.adapters.embedded.database import Database
from memline.domain.errors import UnavailableError

_HEADER_BYTES = {0x02: 12, 0x05: 12, 0x0A: 8, 0x0D: 8}
"""The size of a b-tree page's header, by the page's first byte."""
_FILE_HEADER_BYTES = 100
_MOST_PAGES = 2**25
"""Any other page starts with a page number. From here on (128 GiB), that could pass for a b-tree page's first byte."""
_LOCKED_BYTE = 2**30
"""SQLite stores nothing in the page that starts here, and on Windows it cannot be read."""

_PAGES_READ_AT_ONCE = 256
_PAGES_CLEANED_AT_ONCE = 2000
_PATIENCE_SECONDS = 10
_LONGEST_HOLD_UP_MILLISECONDS = 100


def scrubs_wanted(database: Database) -> int:
    """Count the transactions that have deleted callers' data since the last scrub."""
    with database.connection() as connection:
        return int(connection.execute("SELECT scrub_wanted FROM upkeep").fetchall()[0][0])


def scrub_if_wanted(database: Database) -> None:
    """On return, nothing that was deleted before the call is in any file of the folder."""
    if not scrubs_wanted(database):
        return
    with database.connection(), FileLock(database.folder / "scrub.lock"):
        if wanted := scrubs_wanted(database):  # Unless another process has just done it.
            try:
                _scrub(database)
            except OSError as error:
                raise UnavailableError(f"could not scrub the data folder: {error.strerror}") from error
            with database.transaction() as connection:
                connection.execute("UPDATE upkeep SET scrub_wanted = scrub_wanted - ?", (wanted,))


def _scrub(database: Database) -> None:
    with database.pool.raw_file() as file:
        with _file_at_rest(database) as connection:
            size, count, moves_pages = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_size", "page_count", "auto_vacuum")
            )
        if count >= _MOST_PAGES // 2 or moves_pages:  # Then a page's first byte does not tell its kind.
            with database.connection() as connection:
                connection.execute("VACUUM")
        else:
            _clean(database, file, size, list(_dirty_pages(file, size, count)))
    _wait_for(lambda: _empty_log(database))


def _clean(database: Database, file: FileIO, size: int, offsets: list[int]) -> None:
    for first in range(0, len(offsets), _PAGES_CLEANED_AT_ONCE):
        with database.giving_way(), _file_at_rest(database):
            for offset in offsets[first : first + _PAGES_CLEANED_AT_ONCE]:
                file.seek(offset)  # Read again, as the page may have changed since it was found.
                if gap := _dirty_gap(file.read(size), 0, size, is_first=offset == 0):
                    file.seek(offset + gap.start)
                    file.write(bytes(len(gap)))
        os.fsync(file.fileno())


def _dirty_pages(file: FileIO, size: int, count: int) -> Iterator[int]:
    """Yield the offset of each page whose gap holds anything. This takes no lock."""
    end = size * count
    for start, stop in ((0, min(end, _LOCKED_BYTE)), (_LOCKED_BYTE + size, end)):
        for offset in range(start, stop, size * _PAGES_READ_AT_ONCE):
            file.seek(offset)
            pages = file.read(min(size * _PAGES_READ_AT_ONCE, stop - offset))
            for page in range(0, len(pages) - size + 1, size):
                if _dirty_gap(pages, page, size, is_first=offset + page == 0):
                    yield offset + page


def _dirty_gap(pages: bytes, page: int, size: int, *, is_first: bool) -> range | None:
    """Return the gap of the page that starts at an offset, if it is a b-tree page and the gap is not all zeros."""
    header = page + _FILE_HEADER_BYTES if is_first else page
    if (header_bytes := _HEADER_BYTES.get(pages[header])) is None:
        return None
    cells, cells_start = struct.unpack_from(">HH", pages, header + 3)
    gap = range(header + header_bytes + 2 * cells, page + min(cells_start or 65536, size))
    return gap if pages.count(0, gap.start, gap.stop) < len(gap) else None


@contextmanager
def _file_at_rest(database: Database) -> Iterator[sqlite3.Connection]:
    """Run the block while the main file holds every commit, and no process can change it.

    The write lock stops new commits, and with the whole log copied, no checkpoint has anything to write. The commit at
    the end makes every other connection drop its cached pages, whose gaps it would otherwise write back.
    """
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < give_up:
        _copy_log(database)  # Most of it, before writers have to wait.
        with database.giving_way(), database.transaction(shared=False) as connection:
            if _within(_LONGEST_HOLD_UP_MILLISECONDS / 1000, lambda: _copy_log(database)):
                yield connection
                return
    raise _log_in_use()


def _copy_log(database: Database) -> bool:
    """Copy the write-ahead log into the main file as far as readers allow, and return whether that was all of it."""
    with database.connection() as connection:
        busy, frames, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()[0]
    return not busy and frames == copied


def _empty_log(database: Database) -> bool:
    _copy_log(database)
    with database.giving_way(), database.connection(shared=False) as connection:
        connection.execute(f"PRAGMA busy_timeout = {_LONGEST_HOLD_UP_MILLISECONDS}")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]


def _within(seconds: float, succeeds: Callable[[], bool]) -> bool:
    give_up = time.monotonic() + seconds
    while not succeeds():
        if time.monotonic() > give_up:
            return False
        time.sleep(0.002)
    return True


def _wait_for(succeeds: Callable[[], bool]) -> None:
    if not _within(_PATIENCE_SECONDS, succeeds):
        raise _log_in_use()


def _log_in_use() -> UnavailableError:
    return UnavailableError("a long read keeps the write-ahead log from being emptied")
