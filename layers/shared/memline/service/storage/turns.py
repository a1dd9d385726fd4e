"""Where an agent's turn lies in its thread. Events and webhook deliveries store this in place of text."""

from pydantic import Field

from memline.domain.digest import digest
from memline.ports.store import Key
from memline.service.storage.codec import Stored
from memline.service.storage.keys import Scope
from memline.service.storage.logs import log_entry_key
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


class FailedTurn(Stored):
    """What is needed to retry a turn that failed. It is stored in the space."""

    run: str
    span: TurnSpan

    def reason_key(self, scope: Scope, event_id: str) -> Key:
        """Return the key of the provider's error text.

        That text may quote the conversation, so it is stored in the thread's log and is deleted with it.
        """
        return log_entry_key(scope, self.span.log_id, f"reason-{digest(event_id)}")
