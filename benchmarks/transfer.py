"""How the time and the memory of `memline import` and `memline export` grow with their input."""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.report import table

_WORDS = [f"{start}{end}" for start in ("tea", "rent", "train", "kitten", "aisle") for end in range(400)]


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_megabytes: float


def write_table(path: Path, count: int) -> None:
    rng = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("content", "author", "occurred_at", "topic"))
        for number in range(count):
            writer.writerow((" ".join(rng.choices(_WORDS, k=20)), "Noor", f"2025-03-{number % 28 + 1:02}", number % 50))


def measure(*arguments: object) -> Cost:
    started, command = time.monotonic(), [sys.executable, "-m", "memline", *map(str, arguments), "--embedder=hashing"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"memline {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak)


def least(*arguments: object) -> Cost:
    """For a command that changes nothing, and is short enough for noise to matter."""
    return min(measure(*arguments) for _ in range(3))


def steps(folder: Path, count: int) -> dict[str, Cost]:
    table_file, export, again = (folder / name for name in ("table.csv", "export.jsonl", "again.jsonl"))
    write_table(table_file, count)
    found = {
        "import CSV, and index": measure("import", table_file, "--data", folder / "first"),
        "export with vectors": least("export", "--vectors", "-o", export, "--data", folder / "first"),
        "import that, and index": measure("import", export, "--data", folder / "second"),
    }
    measure("export", "--vectors", "-o", again, "--data", folder / "second")
    with export.open("rb") as first, again.open("rb") as second:
        same = sum(line == other for line, other in zip(first, second, strict=True) if b'"kind":"memory"' in line)
    if same != count:
        raise click.ClickException(f"only {same:,} of {count:,} memories came back the same")
    return found


@click.command()
@click.option("--memories", default=100_000, show_default=True, help="The larger input; the smaller is a tenth of it.")
def main(memories: int) -> None:
    with tempfile.TemporaryDirectory(prefix="memline-") as root:
        idle = least("stats", "--data", root)
        small, large = (steps(Path(tempfile.mkdtemp(dir=root)), count) for count in (memories // 10, memories))
    rows = []
    for step, cost in large.items():
        wall, processor = ((cost[n] - idle[n]) / (small[step][n] - idle[n]) for n in (0, 1))
        figures = (cost.seconds, wall, cost.processor_seconds, processor, cost.peak_megabytes - idle.peak_megabytes)
        rows.append((step, *(f"{figure:.1f}" for figure in figures)))
    title = f"{memories:,} memories. An idle command takes {idle.seconds:.1f} s and {idle.peak_megabytes:.0f} MB"
    table(title, ("step", "s", "/ a tenth", "processor s", "/ a tenth", "MB above idle"), rows)


if __name__ == "__main__":
    main()
