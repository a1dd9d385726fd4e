"""Recall and the profile."""

from memline.api.routing import SPACE, Call, CursorParameter, Limit, PathName, Routes
from memline.service.recall import profile, recall
from memline.wire.recall import Profile, RecallRequest, RecallResult

routes = Routes("recall")


@routes("POST", f"{SPACE}/recall")
def recall_memories(call: Call, space: PathName, body: RecallRequest) -> RecallResult:
    """Get what a model should be told before it answers a text

    The `prompt` is empty when no memory is about the text.
    """
    call.access.check_reading(body.other_spaces)
    return recall.recall(call.ports, call.space(space), body)


@routes("GET", f"{SPACE}/profile")
def read_profile(call: Call, space: PathName, limit: Limit = 100, cursor: CursorParameter = None) -> Profile:
    """List the lasting things that people have said about themselves"""
    return profile.read_profile(call.ports, call.space(space), limit, cursor)
