"""Progress of long work, on standard error: one line that changes in a terminal, and a line now and then elsewhere."""

import sys
import time
from typing import Self

import click

_QUIET_SECONDS = 1
_LOG_SECONDS = 10
_BAR_WIDTH = 30


class ProgressBar:
    def __init__(self, unit: str) -> None:
        self._unit, self._live, self._shown = unit, sys.stderr.isatty(), False
        self._next = time.monotonic() + _QUIET_SECONDS

    def __call__(self, done: int, total: int | None = None) -> None:
        if time.monotonic() >= self._next:
            self._next, self._shown = time.monotonic() + (0.1 if self._live else _LOG_SECONDS), True
            line = f"{done:,} of {max(done, total):,} {self._unit}" if total else f"{done:,} {self._unit}"
            if self._live and total:
                line = f"[{'#' * (_BAR_WIDTH * min(done, total) // total):-<{_BAR_WIDTH}}] {line}"
            click.echo(f"\r{line}\x1b[K" if self._live else line, err=True, nl=not self._live)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live and self._shown:
            click.echo("\r\x1b[K", err=True, nl=False)
