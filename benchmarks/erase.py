"""How long another space's writes wait while a space of a large folder is erased."""

import multiprocessing
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Event
from pathlib import Path

import click

import memline
from benchmarks.report import table

_SECRET = "quartz5531"
_WORDS = [f"{start}{end}" for start in ("tea", "rent", "train", "kitten", "aisle") for end in range(400)]


def fill(client: memline.Client, space: str, marker: str, file: Path, megabytes: int) -> int:
    """Add memories of a few sentences until the file has grown to a size, and return their number."""
    draw, count = random.Random(space), 0
    while file.stat().st_size < megabytes * 10**6:
        texts = [" ".join([marker, *draw.choices(_WORDS, k=draw.randrange(10, 200))]) for _ in range(500)]
        count += len(client.add(space, texts, wait=True).ids)
    return count


def keep_writing(folder: Path, ready: Event, stop: Event, longest: "Queue[float]") -> None:
    with memline.connect(folder) as client:
        waits = []
        client.add("other", "a first note")
        ready.set()
        while not stop.wait(0.02):
            started = time.monotonic()
            client.add("other", "a note")
            waits.append(time.monotonic() - started)
    longest.put(max(waits, default=0))


def erase(client: memline.Client, folder: Path, space: str) -> tuple[float, float]:
    """Return the seconds until the receipt, and the longest that another process's add took meanwhile."""
    context = multiprocessing.get_context("spawn")
    ready, stop, longest = context.Event(), context.Event(), context.Queue()
    writer = context.Process(target=keep_writing, args=(folder, ready, stop, longest))
    writer.start()
    ready.wait()
    started = time.monotonic()
    client.erase(space, wait=600)
    took = time.monotonic() - started
    stop.set()
    writer.join()
    return took, longest.get()


@click.command()
@click.option("--megabytes", default=400, show_default=True, help="The folder's size. A quarter of it is erased.")
def main(megabytes: int) -> None:
    with tempfile.TemporaryDirectory(prefix="memline-") as name:
        folder, file = Path(name), Path(name) / "memline.db"
        with memline.connect(folder, embedder="hashing?width=384") as client:
            count = fill(client, "large", _SECRET, file, megabytes // 4)
            client.add("small", _SECRET)
            fill(client, "kept", "", file, megabytes)
            cases = {f"{count:,} memories": "large", "one memory": "small", "nothing": "unused"}
            rows = [(case, *erase(client, folder, space)) for case, space in cases.items()]
        if any(_SECRET.encode() in path.read_bytes() for path in folder.iterdir()):
            raise click.ClickException("erased text is still in the folder")
        with closing(sqlite3.connect(file)) as connection:
            if connection.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                raise click.ClickException("the file is damaged")
            started = time.monotonic()
            connection.execute("VACUUM")
            vacuum = time.monotonic() - started
    title = f"Erasing from a folder of {megabytes} MB, on which a VACUUM holds writers up for {vacuum:.1f} s"
    table(
        title, ("erased", "s to the receipt", "longest add, s", "/ VACUUM"), [(*row, row[2] / vacuum) for row in rows]
    )


if __name__ == "__main__":
    main()
