"""Where an agent's turn lies in its thread. Events and webhook deliveries store this in place of text."""

from pydantic import BaseModel

from memline.wire.agents import StopReason


class Span(BaseModel):
    """Where a turn is in its agent's thread. It holds no text, so it cannot outlive the thread."""

    agent: str
    strand: str
    first_seq: int
    last_seq: int
    by_user: bool
    """Whether someone is waiting for an answer, so that a reply with no tool call counts as said."""
    stop_reason: StopReason | None = None
