"""Waiting for the index. A folder is indexed only while a process has it open."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from memline.cli.output import counted, note
from memline.cli.progress import ProgressBar

if TYPE_CHECKING:
    from memline.client.clients import Client

_STALLED_SECONDS = 60

no_wait_option = click.option("--no-wait", is_flag=True, help="Return once it is stored, and leave indexing for later.")


def await_index(client: "Client", spaces: Iterable[str]) -> None:
    """Wait until no write is pending, or say so if their number has stopped shrinking."""
    for space in spaces:
        total = least = client.stats(space).pending
        started = moved = time.monotonic()
        with ProgressBar("indexed") as progress:
            while least and time.monotonic() < moved + _STALLED_SECONDS:
                time.sleep(min(max((time.monotonic() - started) / 10, 0.02), 2))
                if (pending := client.stats(space).pending) < least:
                    least, moved = pending, time.monotonic()
                progress(total - least, total)
        if least:
            note(f"Stored, but {counted(least, 'memory is', 'memories are')} not indexed yet; see memline doctor.")
