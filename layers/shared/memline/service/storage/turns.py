"""Where an agent's turn lies in its thread. Events and webhook deliveries store this in place of text."""

from pydantic import Field

from memline.service.storage.codec import Stored
from memline.wire.agents import StopReason


class TurnSpan(Stored):
    """Where a turn is in its agent's thread. It holds no text, so it cannot outlive the thread."""

    agent: str
    log_id: str = Field(alias="strand")
    first_seq: int
    last_seq: int
    by_user: bool
    """Whether someone is waiting for an answer, so that a reply with no tool call counts as said."""
    stop_reason: StopReason | None = None
