"""Sends requests to addresses that callers have chosen."""

from collections.abc import Mapping
from typing import Protocol


class WebhookSender(Protocol):
    """Both raise `InvalidInputError` for an address that is not allowed, and `UnavailableError` for a silent one."""

    def check(self, url: str) -> None: ...

    def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        """Return the status. A redirect is not followed."""
