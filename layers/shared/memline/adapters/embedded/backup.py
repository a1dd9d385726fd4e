"""A copy of a data folder as of one moment, made while it is in use."""

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from memline.adapters.embedded.database import FILE_NAME, Database
from memline.domain.errors import ConfigurationError, UnavailableError

_PAGES_AT_ONCE = 2000


def back_up(database: Database, target: Path, progress: Callable[[int, int], None]) -> int:
    """Make `target` a new data folder, whole or not at all, and return its size. Progress counts pages."""
    if target.exists():
        raise ConfigurationError(f"{target} exists already; name a new folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as unfinished:
        folder = Path(unfinished) / "data"
        folder.mkdir(mode=0o700)
        with database.snapshot() as source:
            source.execute(
                "SELECT 1 FROM upkeep"
            ).fetchall()  # Fixes the moment. Otherwise each write would restart it.
            try:
                _copy(source, folder / FILE_NAME, progress)
            except sqlite3.Error as error:
                raise UnavailableError(f"could not back up to {target}: {error}", code="store_unavailable") from error
        folder.rename(target)
    return (target / FILE_NAME).stat().st_size


def _copy(source: sqlite3.Connection, file: Path, progress: Callable[[int, int], None]) -> None:
    with closing(sqlite3.connect(file, isolation_level=None)) as copy:
        source.backup(copy, pages=_PAGES_AT_ONCE, progress=lambda _, left, pages: progress(pages - left, pages))
        # Leaves out what has been forgotten but not scrubbed yet, and reads every row, so that damage shows now.
        copy.execute("VACUUM")
