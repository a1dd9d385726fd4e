"""The stored job that extends a thread's summary. Contexts ask for one, and so does a redaction."""

from pydantic import Field

from memline.domain.optional_fields import when_set
from memline.ports.store import Key, Put, Store, get_one, revision_of
from memline.service.storage.codec import Stored
from memline.service.storage.heads import Head
from memline.service.storage.jobs import RETRY_AFTER
from memline.service.storage.keys import Prefix, Scope

_REMADE_SIZE = 1333
_REMADE_READ_TOKENS = 4000
"""Both are what a context with a small budget asks for."""


class SummaryJob(Stored):
    """The job that extends a thread's summary up to message `through`."""

    scope: Scope
    thread: str
    log_id: str = Field(alias="strand")
    pops: int
    through: int
    size: int
    """The summary's size, in tokens."""
    read_tokens: int
    """How much of the thread to give the model at once."""
    model: str | None = None
    redactions: int | None = when_set()
    """Tells a job that a redaction has stored from the one that a worker has just finished."""


def summary_job_key(scope: Scope, thread: str) -> Key:
    return scope.key(Prefix.SUMMARY_JOB, scope.thread_ref(thread))


def remake_summary(store: Store, scope: Scope, head: Head, through: int, now: int) -> Put:
    """Return the write that has a deleted summary made again. A job that is waiting keeps its settings."""
    key = summary_job_key(scope, head.name or "")
    item = get_one(store, key)
    job = SummaryJob.decode(item.body) if item else None
    if job is None or (job.log_id, job.pops) != (head.log_id, head.pops):
        job = SummaryJob(
            scope=scope,
            thread=head.name or "",
            log_id=head.log_id,
            pops=head.pops,
            through=through,
            size=_REMADE_SIZE,
            read_tokens=_REMADE_READ_TOKENS,
        )
    job.through, job.redactions = max(job.through, through), head.redactions
    return Put(key, job.encode(), revision_of(item), scheduled_at=now + RETRY_AFTER)
