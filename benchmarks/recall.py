"""Turn-level evidence recall@10, through the public API."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean, pstdev
from typing import Any

import click

import memline
from benchmarks import fitting
from benchmarks.backends import fresh_client, load
from benchmarks.datasets import Conversation, Question
from benchmarks.public_sets import IN_CHINESE, read_sets, set_options
from benchmarks.report import table
from memline.domain.ranking import weights

Finder = Callable[[memline.Client, str, Question], list[str]]
"""Returns the ids that a space gives for a question, best first."""

_ABLATIONS = {
    "neighbouring turns": ("nearby_keywords", "answers_question"),
    **{name: (name,) for name in ("keywords", "word_match", "statement", "standing_need", "occasion")},
    **{
        name: (name,)
        for name in ("first_passage", "role", "thread", "author", "date", "tells_time", "distinctness", "length")
    },
}


def _hits(client: memline.Client, space: str, question: Question, **options: Any) -> list[memline.Hit]:
    result = client.query(space, question.text, as_of=question.as_of, **options)
    if result.degraded:
        raise SystemExit(f"An answer was degraded: {result.degraded}")
    return result.hits


def _plain(client: memline.Client, space: str, question: Question, **options: Any) -> list[str]:
    return [hit.id for hit in _hits(client, space, question, **options)]


def _fused(
    points: Callable[[list[float]], Iterable[float]], client: memline.Client, space: str, question: Question
) -> list[str]:
    totals: dict[str, float] = defaultdict(float)
    for mode in ("vector", "keyword"):
        if hits := _hits(client, space, question, mode=mode, k=100):
            for hit, share in zip(hits, points([hit.score for hit in hits]), strict=True):
                totals[hit.id] += share
    return [id for id, _ in Counter(totals).most_common()]


def _standardised(scores: list[float]) -> list[float]:
    spread = pstdev(scores) or 1
    return [(score - scores[-1]) / spread for score in scores]


_FUSIONS: dict[str, Finder] = {
    "rank fusion": partial(_fused, lambda scores: (1 / (61 + place) for place in range(len(scores)))),
    "score fusion": partial(_fused, _standardised),
}
_MODES: dict[str, Finder] = {f"{mode}s alone": partial(_plain, mode=mode) for mode in ("vector", "keyword")}


def _as_notes(conversation: Conversation) -> Conversation:
    notes = [{"id": memory["id"], "content": memory["content"]} for memory in conversation.memories]
    return replace(conversation, name=f"{conversation.name}-notes", memories=notes)


def measure(
    client: memline.Client, conversations: list[Conversation], *, by_queue: bool, rerank: bool, ablations: bool
) -> dict[str, list[float]]:
    """Return the recall of every question, under the name of each row of the report."""
    rows: dict[str, list[float]] = defaultdict(list)
    finders: dict[str, Finder] = {"default": _plain} | ({"rerank": partial(_plain, rerank=True)} if rerank else {})
    for whole in conversations:
        shapes = [("", whole, finders | (_MODES | _FUSIONS if ablations else {}))]
        shapes += [("plain notes, ", _as_notes(whole), {"default": _plain, **_FUSIONS})] if ablations else []
        for prefix, conversation, ways in shapes:
            load(client, conversation, by_queue=by_queue)
            for question in conversation.questions:
                for way, find in ways.items():
                    found = question.evidence.intersection(find(client, conversation.name, question)[:10])
                    rows[prefix + way].append(len(found) / len(question.evidence))
                    if not prefix and way in finders:
                        rows[f"{way}, {question.category}"].append(rows[way][-1])
        click.echo(f"{whole.name}: {len(whole.memories)} turns, so far {mean(rows['default']):.3f}", err=True)
    return rows


def _report_fit(
    folder: Path, datasets: dict[str, list[Conversation]], *, rerank: bool, ablations: bool, write: bool
) -> None:
    cases = fitting.collect(folder, datasets, fitting.first_stage)
    ways = {"default": ()} | {f"without {name}": signals for name, signals in _ABLATIONS.items() if ablations}
    rows = [(way, *fitting.cross_validated(cases, without).values()) for way, without in ways.items()]
    if write:
        fitting.adopt(cases, weights.WEIGHTS)
    if rerank:
        in_english = {name: found for name, found in datasets.items() if name != IN_CHINESE}
        cases = fitting.collect(folder, in_english, fitting.rerank_stage)
        recalls = fitting.cross_validated(cases)
        rows.append(("rerank", *(recalls.get(name, "") for name in datasets)))
        if write:
            fitting.adopt(cases, weights.RERANK_WEIGHTS)
    table(f"Fitted again, and cross-validated by conversation in {fitting.FOLDS} folds", ("ranking", *datasets), rows)


@click.command()
@set_options
@click.option("--backend", type=click.Choice(["embedded", "stack", "serverless"]), default="embedded")
@click.option("--conversations", type=click.IntRange(1), help="Only the first few of each set.")
@click.option("--rerank", is_flag=True, help="Also measure with the reranker, in English. It is slow.")
@click.option("--ablations/--no-ablations", default=True, help="Also measure without each part, on embedded.")
@click.option("--keep", type=click.Path(path_type=Path), help="Use this data folder, and load only what it lacks.")
@click.option("--write-weights", is_flag=True, help="Fit the weights on all sets, and write them to the package.")
@click.option("--embedder", default="default", help="As in MEMLINE_EMBEDDER.")
def main(
    backend: str,
    conversations: int | None,
    rerank: bool,
    ablations: bool,
    keep: Path | None,
    write_weights: bool,
    embedder: str,
    **paths: Path | None,
) -> None:
    datasets = {name: found[:conversations] for name, found in read_sets(**paths).items()}
    embedded = backend == "embedded"
    can_fit = embedded and all(paths.values()) and embedder == "default" and not conversations
    if not datasets or (write_weights and not can_fit):
        raise click.UsageError("give the path of a set; a fit needs the whole of all four, in a folder, by default")
    with fresh_client(backend, keep, embedder) as (client, folder):
        for name, found in datasets.items():
            reranked = rerank and name != IN_CHINESE
            rows = measure(client, found, by_queue=not embedded, rerank=reranked, ablations=ablations and embedded)
            cells = [(row, len(shares), mean(shares)) for row, shares in sorted(rows.items())]
            table(f"{name} on {backend}", ("ranking", "questions", "recall@10"), cells)
        if folder and can_fit:
            _report_fit(folder, datasets, rerank=rerank, ablations=ablations, write=write_weights)


if __name__ == "__main__":
    main()
