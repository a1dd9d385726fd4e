"""Sends requests to addresses that callers have chosen."""

from collections.abc import Mapping
from typing import Protocol


class WebhookSender(Protocol):
    """Both methods raise `InvalidInputError` for a forbidden address, and `UnavailableError` if nothing answers."""

    def check(self, url: str) -> None:
        """Check that the address is allowed, without sending anything."""

    def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        """Return the status. A redirect is not followed."""
