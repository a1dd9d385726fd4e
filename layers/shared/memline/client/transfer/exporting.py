"""Writes an export."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from memline.client import spaces
from memline.client.calls import Plan
from memline.client.transfer.kind import Export
from memline.client.transfer.kinds import KINDS
from memline.domain.errors import NotFoundError
from memline.domain.values import dump_json
from memline.wire.fields import check_name
from memline.wire.records import END, EXPORT, VERSION
from memline.wire.transfer import Exported


def export_file(
    file: str | os.PathLike[str] | IO[bytes],
    *,
    space: str | None = None,
    vectors: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Plan[Exported]:
    """Write one space, or all that the key covers, as JSON Lines. A path gets the whole export or stays as it was.

    `vectors` adds those that the service has made. `progress` is told the records done, and about how many there are.
    """
    wanted = None if space is None else check_name(space, "space")
    chosen = [found for found in (yield from spaces.spaces()) if wanted in (None, found.name)]
    if wanted and not chosen:
        raise NotFoundError(f"there is no space {wanted}", field="space")
    counts: Counter[str] = Counter()
    expected = 0
    for info in chosen if progress else ():
        expected += (yield from spaces.stats(info.name)).memories

    def wrote(kinds: list[str]) -> None:
        counts.update(kinds)
        if progress:
            progress(counts.total(), expected)

    with _opened(file) as output:
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        output.write(dump_json({"kind": EXPORT, "version": VERSION, "exported_at": now, "spaces": len(chosen)}) + b"\n")
        for info in chosen:
            for kind in KINDS.values():
                if kind.export:
                    yield from kind.export(Export(info, vectors, output, wrote))
        output.write(dump_json({"kind": END}) + b"\n")
    return Exported(records=counts)


@contextmanager
def _opened(file: str | os.PathLike[str] | IO[bytes]) -> Iterator[IO[bytes]]:
    if not isinstance(file, str | os.PathLike):
        yield file
    elif (path := Path(file).expanduser()).exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as stream:
            yield stream
    else:
        path = path.resolve()
        path.parent.stat()  # Names a missing folder, rather than the temporary file.
        handle, partial = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".partial")
        try:
            with os.fdopen(handle, "wb") as stream:
                yield stream
                stream.flush()
                os.fsync(handle)
            Path(partial).replace(path)
        finally:
            Path(partial).unlink(missing_ok=True)
