"""Checks of a data folder. Each says what it found, or raises what is wrong."""

import shutil
from pathlib import Path

from memline.adapters.embedded.database import FILE_NAME, Database
from memline.domain.errors import ConfigurationError
from memline.domain.limits import MIB
from memline.domain.time import MINUTE, Clock

_SPARE_MIB = 32


def check_file(database: Database) -> str:
    with database.connection() as connection:
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise ConfigurationError(f"{FILE_NAME} is damaged ({verdict}); go back to a backup")
    return f"{database.folder / FILE_NAME} is sound"


def check_disk(folder: Path) -> str:
    free = shutil.disk_usage(folder).free
    if free < _SPARE_MIB * MIB:
        raise ConfigurationError(f"only {free // MIB:,} MiB are free, and a write or an erase may need {_SPARE_MIB}")
    return f"{free // MIB:,} MiB free"


def check_clock(clock: Clock) -> str:
    if (behind := clock.stamp() - clock.now()) > MINUTE:
        raise ConfigurationError(
            f"it is {behind // MINUTE:,} minutes behind the folder's latest write; "
            "new writes keep their order, and are dated just after that one until it has caught up"
        )
    return "it is not behind the folder's latest write"
