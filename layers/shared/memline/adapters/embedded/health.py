"""Checks of a data folder. Each says what it found, or raises what is wrong."""

import shutil
from pathlib import Path

from memline.adapters.embedded.database import FILE_NAME, Database
from memline.domain.errors import ConfigurationError
from memline.domain.limits import MIB

_SPARE_BYTES = 32 * MIB


def check_file(database: Database) -> str:
    with database.connection() as connection:
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise ConfigurationError(f"{FILE_NAME} is damaged ({verdict}); go back to a backup")
    return f"{database.folder / FILE_NAME} is sound"


def check_disk(folder: Path) -> str:
    free, needed = shutil.disk_usage(folder).free, 2 * (folder / FILE_NAME).stat().st_size + _SPARE_BYTES
    if free < needed:
        raise ConfigurationError(
            f"{free // MIB:,} MiB are free, and an erase needs {needed // MIB:,} to rewrite the file"
        )
    return f"{free // MIB:,} MiB free"
