"""What building a context costs on a short thread and on a long one."""

import tempfile
import time
from functools import partial

import click

import memline
from benchmarks.report import table
from benchmarks.timing import medians
from memline.service.storage.transactions import chunks

_BUDGET = 2000
_TOPICS = ("flights", "hotels", "trains", "museums", "the weather", "dinner", "tickets")


def fill(client: memline.Client, space: str, length: int) -> None:
    """Both threads end with the same messages. Return once they are indexed, and the summary is written."""
    messages = (
        {"role": ("assistant", "user")[n % 2], "content": f"Here is a question about {_TOPICS[n % 7]} on day {n}. " * 3}
        for n in range(length, 0, -1)
    )
    for batch in chunks(messages, 15):
        client.threads.append(space, "t", batch, remember=True)
    while client.stats(space).pending or not _is_summarised(client.threads.context(space, "t", _BUDGET)):
        time.sleep(0.2)


def _is_summarised(context: memline.Context) -> bool:
    return [(part.first_seq, part.last_seq + 1) for part in context.summaries] == [(1, context.first_seq)]


@click.command()
@click.option("--messages", type=click.IntRange(101), default=10_000, help="The length of the long thread.")
@click.option("--rounds", type=click.IntRange(1), default=300)
def main(messages: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="memline-") as folder, memline.connect(folder) as client:
        spaces = {f"s{length}": length for length in (100, messages)}
        for space, length in spaces.items():
            fill(client, space, length)

        def build(space: str, k: int, _: int) -> None:
            client.threads.context(space, "t", _BUDGET, recall={"k": k})

        rows = []
        for name, k in (("without recall", 0), ("with recall", 5)):
            short, long = medians({space: partial(build, space, k) for space in spaces}, range(rounds)).values()
            rows.append((name, short, long, long / short))
    table(f"A context of {_BUDGET:,} tokens, p50 in ms", ("", "100 messages", f"{messages:,}", "ratio"), rows)


if __name__ == "__main__":
    main()
