"""Recall and the profile."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memline.client.calls import Plan, ask, given, space_path
from memline.wire.problems import validate
from memline.wire.recall import Profile, RecallRequest, RecallResult


def recall(
    space: str,
    text: str,
    *,
    budget_tokens: int = 1000,
    as_of: datetime | str | None = None,
    filter: dict[str, Any] | None = None,
    other_spaces: str | Sequence[str] = (),
    k: int | None = None,
    gate: bool | float = True,
) -> Plan[RecallResult]:
    """Return what a model should be told before it answers the text. The `prompt` is empty when nothing fits.

    `k` limits the number of memories. `gate=False` always gives the best there is, and a number is the cosine that some
    memory must reach.
    """
    others = [other_spaces] if isinstance(other_spaces, str) else list(other_spaces or ())
    options = given(budget_tokens=budget_tokens, as_of=as_of, filter=filter, other_spaces=others, k=k, gate=gate)
    request = validate(RecallRequest, {"text": text, **options})
    return (yield from ask(RecallResult, "POST", space_path(space, "/recall"), request))


def profile(space: str, *, limit: int = 100, cursor: str | None = None) -> Plan[Profile]:
    """Return a page of the lasting things that people have said about themselves, newest first.

    Pass its `next` as `cursor` for the following page.
    """
    return (yield from ask(Profile, "GET", space_path(space, "/profile"), limit=limit, cursor=cursor))
