"""How an embedded query grows with its space, and with the spaces beside it."""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import click

import memline
from benchmarks.report import table
from benchmarks.synthetic import Synthetic
from benchmarks.timing import medians, milliseconds
from memline.service.storage.transactions import chunks

_SPACE = "measured"
_SMALL = 500
_OTHER_SPACES = 1000
_IN_EACH_OTHER = 50


def _fill(folder: Path, spaces: Iterable[tuple[str, Iterable[dict[str, Any]]]], embedder: str) -> None:
    with memline.connect(folder, embedder="default") as client:
        for space, memories in spaces:
            for batch in chunks(memories, 5000):
                client.add(space, batch, embedder=embedder)
            while client.stats(space).pending:
                time.sleep(0.01)


def build(root: Path, locomo: Path) -> list[str]:
    """Fill the folders that are missing, and return the questions."""
    source = Synthetic(locomo)
    others = [(f"other{n}", _IN_EACH_OTHER) for n in range(_OTHER_SPACES)]
    plans = {"alone": [], "among": others, "10,000": [], "100,000": []}
    for (name, beside), count in zip(plans.items(), (_SMALL, _SMALL, 10_000, 100_000), strict=True):
        if not (root / name).exists():
            click.echo(f"Filling: {name}", err=True)
            spaces = ((space, source.memories(size)) for space, size in [(_SPACE, count), *beside])
            _fill(root / name, spaces, source.embedder.name)
    return source.questions


def measure(root: Path, names: tuple[str, str], questions: list[str]) -> None:
    with ExitStack() as stack:
        clients = {name: stack.enter_context(memline.connect(root / name)) for name in names}
        first = {name: milliseconds(partial(client.query, _SPACE), "hello") for name, client in clients.items()}
        for client in clients.values():  # The other spaces are in use too.
            for space in client.spaces():
                client.query(space.name, "hello")
        p50 = medians({name: partial(client.query, _SPACE) for name, client in clients.items()}, questions)
    rows = [(name, first[name], p50[name], p50[name] / p50[names[0]]) for name in names]
    table(f"{len(questions)} queries", ("space", "first query ms", "p50 ms", f"/ {names[0]}"), rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    click.echo(f"Peak resident memory with both open: {peak / 1e6:.0f} MB")


@click.command()
@click.option("--locomo", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the data folders here, and use them again.")
def main(locomo: Path, keep: Path | None) -> None:
    os.environ.update(MEMLINE_THREADS="1")
    # Each part gets a new process, so that its peak memory is its own.
    with (
        tempfile.TemporaryDirectory(prefix="memline-") as temporary,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process,
    ):
        root = keep or Path(temporary)
        questions = process.submit(build, root, locomo).result()
        for names in (("10,000", "100,000"), ("alone", "among")):
            process.submit(measure, root, names, questions).result()


if __name__ == "__main__":
    main()
