"""A thread as a model's context."""

from memline.api.routes.threads import THREAD
from memline.api.routing import Call, PathName, Routes
from memline.service.contexts import context, summaries
from memline.wire.context import Context, ContextRequest, Summary, SummaryRequest

routes = Routes("context")


@routes("POST", f"{THREAD}/context")
def thread_context(call: Call, space: PathName, thread: PathName, body: ContextRequest) -> Context:
    """Get chat messages that fit a budget: system text, blocks, a summary, memories and the newest turns"""
    call.access.check_reading(body.recall.other_spaces)
    if call.access.read_only:
        body = body.model_copy(update={"dry_run": True})
    return context.thread_context(call.ports, call.space(space), thread, body)


@routes("GET", f"{THREAD}/summary")
def get_summary(call: Call, space: PathName, thread: PathName) -> Summary:
    """Read the summary of a thread's first messages"""
    return summaries.get_summary(call.ports, call.space(space), thread)


@routes("PUT", f"{THREAD}/summary", writes=True)
def put_summary(call: Call, space: PathName, thread: PathName, body: SummaryRequest) -> Summary:
    """Replace the summary with your own"""
    return summaries.put_summary(call.ports, call.space(space), thread, body, call.idempotency(body))
