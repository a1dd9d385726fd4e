"""A thread as a model's context."""

from collections.abc import Mapping, Sequence
from typing import Any

from memline.client.calls import Plan, ask, given, write_key
from memline.client.threads import thread_path
from memline.wire.context import Context, ContextRequest, Summary, SummaryRequest
from memline.wire.problems import validate


def context(
    space: str,
    thread: str,
    budget_tokens: int,
    *,
    system: str | None = None,
    blocks: Sequence[str] | None = None,
    recall: Mapping[str, Any] | None = None,
    dry_run: bool = False,
) -> Plan[Context]:
    """Return chat messages that fit: system text, blocks, a summary, recalled memories and the newest turns.

    `blocks` defaults to all of the space's. `recall` takes `text`, `k` (5; 0 for none; None for what fits 1,000
    tokens), `filter`, `other_spaces` and `gate`. With `dry_run`, what is paged out is not summarised.
    """
    names = list(blocks) if isinstance(blocks, tuple) else blocks
    fields = given(budget_tokens=budget_tokens, system=system, blocks=names, recall=recall, dry_run=dry_run)
    request = validate(ContextRequest, fields)
    return (yield from ask(Context, "POST", thread_path(space, thread, "/context"), request))


def get_summary(space: str, thread: str) -> Plan[Summary]:
    """Return the summary of the thread's first messages, or raise `NotFoundError`."""
    return (yield from ask(Summary, "GET", thread_path(space, thread, "/summary")))


def put_summary(space: str, thread: str, text: str, *, last_seq: int) -> Plan[Summary]:
    """Replace the summary with your own, which covers the messages up to `last_seq`."""
    request = validate(SummaryRequest, {"text": text, "last_seq": last_seq})
    return (yield from ask(Summary, "PUT", thread_path(space, thread, "/summary"), request, once=write_key(None)))
