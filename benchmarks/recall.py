"""Turn-level evidence recall@10, through the public API."""

from collections import defaultdict
from pathlib import Path
from statistics import mean

import click

import memline
from benchmarks.backends import fresh_client, load
from benchmarks.datasets import Conversation, Question, read_locomo


def recall(client: memline.Client, space: str, question: Question) -> float:
    result = client.query(space, question.text, k=10)
    if result.degraded:
        raise SystemExit(f"An answer was degraded: {result.degraded}")
    return len(question.evidence & {hit.id for hit in result.hits}) / len(question.evidence)


def measure(client: memline.Client, conversations: list[Conversation], *, by_queue: bool) -> dict[str, list[float]]:
    by_category: dict[str, list[float]] = defaultdict(list)
    for conversation in conversations:
        load(client, conversation, by_queue=by_queue)
        found = [recall(client, conversation.name, question) for question in conversation.questions]
        click.echo(f"{conversation.name}: {len(conversation.memories)} turns, recall {mean(found):.3f}", err=True)
        for question, share in zip(conversation.questions, found, strict=True):
            by_category[question.category].append(share)
    return {**dict(sorted(by_category.items())), "all": [share for shares in by_category.values() for share in shares]}


@click.command()
@click.option(
    "--locomo", required=True, type=click.Path(exists=True, path_type=Path), help="locomo10.json or its folder."
)
@click.option("--backend", type=click.Choice(["embedded", "stack"]), default="embedded")
@click.option("--conversations", type=click.IntRange(1), help="Only the first few.")
def main(locomo: Path, backend: str, conversations: int | None) -> None:
    with fresh_client(backend) as client:
        results = measure(client, read_locomo(locomo)[:conversations], by_queue=backend == "stack")
    click.echo(f"\nLoCoMo on {backend}\n{'category':<14}{'questions':>10}{'recall@10':>11}")
    for category, shares in results.items():
        click.echo(f"{category:<14}{len(shares):>10}{mean(shares):>11.3f}")


if __name__ == "__main__":
    main()
