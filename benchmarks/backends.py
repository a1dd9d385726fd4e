"""A fresh, empty Memline to measure."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import memline
from benchmarks.datasets import Conversation

_TURNS_PER_EVENT = 25


@contextmanager
def fresh_client(
    backend: str, keep: Path | None = None, embedder: str = "default", chat_model: str | None = None
) -> Iterator[tuple[memline.Client, Path | None]]:
    """Yield a client, and on embedded its folder."""
    if backend == "embedded":
        with (
            tempfile.TemporaryDirectory(prefix="memline-") as folder,
            memline.connect(keep or folder, embedder=embedder, chat_model=chat_model) as client,
        ):
            yield client, keep or Path(folder)
    else:
        from infra.stack.running import running_stack

        with running_stack(with_opensearch=backend == "stack") as stack, memline.Client(stack.url, stack.key) as client:
            yield client, None


def load(client: memline.Client, conversation: Conversation, *, by_queue: bool) -> None:
    """Return once the index shows every turn, so that no query is answered from pending writes."""
    space, memories = conversation.name, conversation.memories
    if by_queue:
        batches = [memories[start : start + _TURNS_PER_EVENT] for start in range(0, len(memories), _TURNS_PER_EVENT)]
        for event_id in [client.submit("add", space, memories=batch) for batch in batches]:
            if (event := client.event(event_id, wait=600)).status != "done":
                raise SystemExit(f"An add failed: {event.error}")
    elif client.stats(space).memories != len(memories):
        client.add(space, memories)
    while (stats := client.stats(space)).pending:
        time.sleep(0.1)
    if (stats.memories, stats.failed) != (len(memories), 0):
        raise SystemExit(f"{space} should hold {len(memories)} memories, and has {stats}")
