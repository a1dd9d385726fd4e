"""Memline beside mem0 and Chroma: one process, one embedder file, one thread count, one conversation."""

import os
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import mean, median
from typing import Any

import click

import memline
from benchmarks.command_start import command_start
from benchmarks.datasets import Conversation, read_locomo
from benchmarks.peers import Chroma, Mem0
from benchmarks.report import table
from benchmarks.stages import profile
from benchmarks.timing import medians, milliseconds
from memline.adapters.embedders.onnx import default_embedder
from memline.domain.memory import with_author
from memline.ports.embedder import Embedder

_SPACE = "reader"
_ADDS_IN_A_ROW = 25


def _text(turn: dict[str, Any]) -> str:
    return with_author(turn["content"], turn["author"])


def _settle(client: memline.Client, space: str) -> None:
    """Ask seldom while much is pending, as each question takes time from the indexer."""
    while pending := client.stats(space).pending:
        time.sleep(max(pending / 1000, 0.01))


def time_adds(client: memline.Client, peers: dict[str, Chroma | Mem0], conversation: Conversation) -> dict[str, float]:
    """Memline's indexer runs during its own adds, and has finished before a peer's."""
    times: dict[str, list[float]] = {name: [] for name in ("Memline", *peers)}
    for start in range(0, len(conversation.memories), _ADDS_IN_A_ROW):
        turns = conversation.memories[start : start + _ADDS_IN_A_ROW]
        times["Memline"] += [milliseconds(lambda turn: client.add(_SPACE, turn), turn) for turn in turns]
        _settle(client, _SPACE)
        for name, peer in peers.items():
            times[name] += [milliseconds(lambda t, add=peer.add: add(t["id"], _text(t)), turn) for turn in turns]  # type: ignore[misc]
    return {name: median(taken) for name, taken in times.items()}


def compare(folder: Path, client: memline.Client, embedder: Embedder, conversation: Conversation) -> None:
    mem0 = Mem0(folder / "mem0", embedder)
    peers: dict[str, Chroma | Mem0] = {"mem0": mem0, "Chroma": Chroma(folder / "chroma", embedder)}
    adds = time_adds(client, peers, conversation)
    if not mem0.matches_keywords(conversation.memories[0]["content"]):
        raise SystemExit("mem0's BM25 is off, so this would not be the comparison that it claims to be")
    finders: dict[str, Callable[[str], list[str]]] = {
        "Memline": lambda text: [hit.id for hit in client.query(_SPACE, text).hits]
    }
    finders |= {name: peer.query for name, peer in peers.items()}
    # Each text once: Memline would remember its vector.
    texts = list(dict.fromkeys(question.text for question in conversation.questions))
    queries = medians({**finders, "embedder": lambda text: embedder.embed([text], "query")}, texts)
    rows = [
        (
            name,
            mean(len(q.evidence.intersection(find(q.text))) / len(q.evidence) for q in conversation.questions),
            *(figure for p50 in (queries, adds) for figure in (p50[name], p50[name] / p50["Memline"])),
        )
        for name, find in finders.items()
    ]
    title = f"{conversation.name}: {len(conversation.memories)} turns, {len(texts)} questions"
    table(title, ("", "recall@10", "query p50 ms", "/ Memline", "add p50 ms", "/ Memline"), rows)
    click.echo(f"Each query includes {queries['embedder']:.2f} ms of embedding.")
    profile(finders["Memline"], [f"{text}?" for text in texts])


def bulk_rates(client: memline.Client, embedder: Embedder, conversations: list[Conversation]) -> None:
    def load(conversation: Conversation) -> None:
        client.add(conversation.name, conversation.memories)
        _settle(client, conversation.name)

    alone = whole = 0.0
    for conversation in conversations:
        alone += milliseconds(lambda c: embedder.embed(list(map(_text, c.memories)), "passage"), conversation)
        whole += milliseconds(load, conversation)
    turns = sum(len(conversation.memories) for conversation in conversations)
    rows = [(name, turns / taken * 1000, alone / taken) for name, taken in (("embedder", alone), ("Memline", whole))]
    table(f"Bulk add until indexed, {turns:,} turns", ("", "turns a second", "/ embedder"), rows)


@click.command()
@click.option("--locomo", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--threads", type=click.IntRange(1), default=1, help="The embedder's, in every system.")
def main(locomo: Path, threads: int) -> None:
    os.environ.update(MEMLINE_THREADS=str(threads), ANONYMIZED_TELEMETRY="False", HF_HUB_OFFLINE="1")
    click.echo(", ".join(f"{name} {version(name)}" for name in ("mem0ai", "chromadb", "onnxruntime")))
    *others, conversation = sorted(read_locomo(locomo), key=lambda found: len(found.questions))
    embedder = default_embedder(None, threads, word_vectors=False)  # Those are Memline's cost, not the peers'.
    with (
        tempfile.TemporaryDirectory() as folder,
        memline.connect(Path(folder, "memline"), embedder="default") as client,
    ):
        compare(Path(folder), client, embedder, conversation)
        bulk_rates(client, embedder, others)
    command_start()


if __name__ == "__main__":
    main()
