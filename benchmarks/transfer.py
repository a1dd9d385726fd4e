"""How the time and the memory of `memline import` and `memline export` grow with their input."""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks.report import table

_WORDS = [f"{start}{end}" for start in ("tea", "rent", "train", "kitten", "aisle") for end in range(400)]


def write_table(path: Path, count: int) -> None:
    rng = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("content", "author", "occurred_at", "topic"))
        for number in range(count):
            writer.writerow((" ".join(rng.choices(_WORDS, k=20)), "Noor", f"2025-03-{number % 28 + 1:02}", number % 50))


def measure(*arguments: object) -> tuple[float, float]:
    """Run the command, and return its seconds and its peak resident megabytes."""
    started, command = time.monotonic(), [sys.executable, "-m", "memline", *map(str, arguments), "--embedder=hashing"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"memline {arguments[0]} failed")
    return time.monotonic() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def steps(folder: Path, count: int) -> dict[str, tuple[float, float]]:
    table_file, export, again = (folder / name for name in ("table.csv", "export.jsonl", "again.jsonl"))
    write_table(table_file, count)
    found = {
        "import CSV, and index": measure("import", table_file, "--data", folder / "first"),
        "export with vectors": measure("export", "--vectors", "-o", export, "--data", folder / "first"),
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
        idle_seconds, idle = measure("stats", "--data", root)
        small, large = (steps(Path(tempfile.mkdtemp(dir=root)), count) for count in (memories // 10, memories))
    rows = []
    for step, (seconds, peak) in large.items():
        growth = (seconds - idle_seconds) / (small[step][0] - idle_seconds)
        rows.append((step, f"{small[step][0]:.1f}", f"{seconds:.1f}", f"{growth:.1f}", f"{peak - idle:.0f}"))
    header = ("step", f"s for {memories // 10:,}", f"s for {memories:,}", "ratio, less the start", "MB above idle")
    table(f"An idle command takes {idle_seconds:.1f} s and {idle:.0f} MB", header, rows)


if __name__ == "__main__":
    main()
