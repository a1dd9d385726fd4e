"""How a folder's first and warm queries grow with their space, and with the spaces beside it."""

import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import click

import memline
from benchmarks.report import table
from benchmarks.synthetic import Synthetic
from benchmarks.timing import medians, milliseconds
from memline.adapters.segments.catalogue import every_partition
from memline.adapters.segments.manifest import read_manifest
from memline.service.storage.transactions import chunks
from memline.wiring.embedded import open_store

_SPACE, _SECOND = "measured", "second"
_OTHER_SPACES = 1000
_SIZES = ("500", "10,000", "50,000", "100,000")
_FOLDERS = {
    "500": {_SPACE: 500},
    "among": {_SPACE: 500} | {f"other{number}": 50 for number in range(_OTHER_SPACES)},
    "10,000": {_SPACE: 10_000},
    "50,000": {_SPACE: 50_000, _SECOND: 50_000},
    "100,000": {_SPACE: 100_000},
}
_WARMING_UP = 4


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
    for name, sizes in _FOLDERS.items():
        if not (root / name).exists():
            click.echo(f"Filling: {name}", err=True)
            _fill(root / name, ((space, source.memories(size)) for space, size in sizes.items()), source.embedder.name)
    return source.questions


def open_and_ask(folder: Path, questions: list[str]) -> tuple[float, float, float, float]:
    """Return the milliseconds of loading the model, of the first query after it and of a warm one, and the peak MB."""
    with memline.connect(folder) as client:
        model = milliseconds(client.embed, "loading the model")
        first = milliseconds(partial(client.query, _SPACE), "hello")
        warm = medians({"": partial(client.query, _SPACE)}, questions)[""]
    return model, first, warm, _peak_megabytes()


def _peak_megabytes() -> float:
    with suppress(FileNotFoundError):  # On Linux, getrusage starts from the peak of the process that started this one.
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def sizes(root: Path, questions: list[str], in_new_process: Callable[..., Any]) -> None:
    runs = [{name: in_new_process(open_and_ask, root / name, questions[n::3]) for name in _SIZES} for n in range(3)]
    found = {name: [median(column) for column in zip(*(run[name] for run in runs), strict=True)] for name in _SIZES}
    least_model, least_first, *_ = found[_SIZES[0]]
    rows = [
        (name, model + first, (model + first) / (least_model + least_first), first, first / least_first, warm, peak)
        for name, (model, first, warm, peak) in found.items()
    ]
    columns = ("memories", "first query ms", "/ 500", "with the model loaded", "/ 500", "warm p50 ms", "peak MB")
    table("A new process for each, three times", columns, rows)


def among_others(root: Path, questions: list[str]) -> None:
    with memline.connect(root / "500") as alone, memline.connect(root / "among") as among:
        for space in among.spaces():  # The other spaces are in use too.
            among.query(space.name, "hello")
        p50 = medians({"alone": partial(alone.query, _SPACE), "among": partial(among.query, _SPACE)}, questions)
    rows = [(name, taken, taken / p50["alone"]) for name, taken in p50.items()]
    table(f"500 memories, alone and among {_OTHER_SPACES:,} other spaces", ("", "p50 ms", "/ alone"), rows)


def taking_turns(root: Path, questions: list[str]) -> None:
    """Ask two spaces in turns, and both at once, with a cache that holds all of them and with smaller ones."""
    folder, rows = root / "50,000", []
    with open_store(folder) as store:
        manifests = [read_manifest(store, scope) for scope, _ in every_partition(store)]
    pair = sum(listed.size for manifest in manifests if manifest for listed in manifest.segments)
    with ExitStack() as stack:
        clients = {}
        for share in (2, 0.9, 0.75, 0.5):
            os.environ["MEMLINE_INDEX_CACHE_MIB"] = str(int(share * pair / 2**20))
            clients[share] = stack.enter_context(memline.connect(folder))
        for how, others in (("in turns", {}), ("with other_spaces", {_SPACE: [_SECOND], _SECOND: [_SPACE]})):
            times: dict[float, list[float]] = {share: [] for share in clients}
            for text, space in zip(questions[: len(questions) // 3], cycle((_SPACE, _SECOND))):
                for share, client in clients.items():
                    ask = partial(client.query, space, other_spaces=others.get(space, ()))
                    times[share].append(milliseconds(ask, f"{text} {how}"))
            warm = median(times[2][_WARMING_UP:])
            for share, taken in times.items():
                p50, slowest = median(taken[_WARMING_UP:]), max(taken[_WARMING_UP:])
                rows.append((how, f"{min(share, 1):.0%}", p50, p50 / warm, slowest / warm))
    table("Two spaces of 50,000", ("asked", "cache holds", "p50 ms", "/ warm", "slowest / warm"), rows)


def filtered_list(root: Path) -> None:
    with memline.connect(root / "50,000") as client:
        calls = {
            "the first 100, with no filter": lambda _: list(islice(client.list(_SPACE), 100)),
            "all that match one id": lambda number: list(client.list(_SPACE, filter={"id": str(number)})),
        }
        first = milliseconds(calls["all that match one id"], 0)
        p50 = medians(calls, range(1000, 50_000, 1000))
    table("Listing 50,000 memories", ("", "ms"), [*p50.items(), ("the same, as the process's first call", first)])


@click.command()
@click.option("--locomo", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the data folders here, and use them again.")
def main(locomo: Path, keep: Path | None) -> None:
    os.environ.update(MEMLINE_THREADS="1")
    with (
        tempfile.TemporaryDirectory(prefix="memline-") as temporary,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):

        def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
            return pool.submit(function, *arguments).result()

        root = keep or Path(temporary)
        questions = in_new_process(build, root, locomo)
        sizes(root, questions, in_new_process)
        in_new_process(among_others, root, questions)
        in_new_process(taking_turns, root, questions)
        in_new_process(filtered_list, root)


if __name__ == "__main__":
    main()
