"""What recall and statements cost: a recall against a query, and a bulk add against the embedder alone."""

import time
from collections.abc import Mapping

import memline
from benchmarks.backends import fresh_client
from benchmarks.datasets import Conversation
from benchmarks.report import table
from benchmarks.timing import medians, milliseconds
from memline.adapters.embedders.onnx import default_embedder
from memline.domain.memory import with_author
from memline.ports.embedder import Embedder
from memline.settings import Settings
from memline.wiring.embedders import DEFAULT, build_embedder, model_threads

_TURNS_AT_ONCE = 200
_TIMED_QUESTIONS = 200


def bulk_ratio(client: memline.Client, embedder: Embedder, space: Conversation) -> float:
    """Take turns with the embedder, so that the machine's load falls on both alike."""

    def embed(turns: list[dict[str, str]]) -> None:
        texts = (with_author(turn["content"], turn.get("author")) for turn in turns)
        embedder.embed([passage for text in texts for passage in embedder.split(text)], "passage")

    def add(turns: list[dict[str, str]]) -> None:
        client.add(space.name, turns)
        while pending := client.stats(space.name).pending:
            time.sleep(max(pending / 1000, 0.01))  # Each question takes time from the indexer.

    alone = whole = 0.0
    for start in range(0, len(space.memories), _TURNS_AT_ONCE):
        alone += milliseconds(embed, space.memories[start : start + _TURNS_AT_ONCE])
        whole += milliseconds(add, space.memories[start : start + _TURNS_AT_ONCE])
    return alone / whole


def request_times(client: memline.Client, space: Conversation) -> dict[str, float]:
    """No two requests have the same text, or the second would find its vector in the cache."""
    asked = [question.text for question in space.questions]
    texts = [asked[n % len(asked)] + f" #{n}" for n in range(_TIMED_QUESTIONS)]
    calls = {
        "query": lambda text: client.query(space.name, f"{text}0"),
        "recall": lambda text: client.recall(space.name, f"{text}1"),
    }
    return medians(calls, texts)


def report(spaces: Mapping[str, Conversation], setting: str) -> None:
    bare = default_embedder(None, model_threads(Settings()), word_vectors=False)
    embedder, rows = bare if setting == DEFAULT else build_embedder(setting, Settings()), []
    with fresh_client("embedded", None, setting) as (client, _):
        embedder.embed(["Loads the model."], "passage")
        client.embed("Loads the model.")
        for name, space in spaces.items():
            bulk, times = bulk_ratio(client, embedder, space), request_times(client, space)
            rows.append((name, len(space.memories), bulk, *times.values(), times["recall"] / times["query"]))
    header = ("first space of", "turns", "bulk add / embedder", "query p50 ms", "recall p50 ms", "recall / query")
    table("Speed", header, rows)
