"""The public sets as options of a benchmark's command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from benchmarks.datasets import Conversation, read_beam, read_locomo
from benchmarks.lifebench import read_lifebench
from benchmarks.prefeval import read_prefeval

Command = TypeVar("Command", bound=Callable[..., Any])

IN_CHINESE = "LifeBench in Chinese"
"""The one set that the local reranker cannot read."""

_HELP = {
    "locomo": "locomo10.json or its folder.",
    "beam": "The folder of BEAM's numbered chats.",
    "prefeval": "PrefEval's benchmark_dataset folder.",
    "lifebench": "LifeBench's life_bench_data folder.",
}


def set_options(command: Command) -> Command:
    for name, help in reversed(_HELP.items()):
        command = click.option(f"--{name}", type=click.Path(exists=True, path_type=Path), help=help)(command)
    return command


def read_sets(
    locomo: Path | None, beam: Path | None, prefeval: Path | None, lifebench: Path | None
) -> dict[str, list[Conversation]]:
    given = (
        ("LoCoMo", read_locomo, locomo),
        ("BEAM", read_beam, beam),
        ("PrefEval", read_prefeval, prefeval),
        ("LifeBench", read_lifebench, lifebench and lifebench / "data_en"),
        (IN_CHINESE, read_lifebench, lifebench and lifebench / "data"),
    )
    return {name: read(path) for name, read, path in given if path}
