"""Everything that Memline reads from its environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from memline.domain.errors import ConfigurationError

DEFAULT_SPACE = "default"
"""The space that is used where a caller names none."""


@dataclass(frozen=True)
class Settings:
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)

    def optional(self, name: str) -> str | None:
        return self.environment.get(name) or None

    def required(self, name: str) -> str:
        if (value := self.optional(name)) is None:
            raise ConfigurationError(f"{name} is not set")
        return value

    def flag(self, name: str) -> bool:
        return truth(self.optional(name) or "false", name)

    def count(self, name: str, default: int) -> int:
        return positive(self.optional(name) or str(default), name)


def positive(text: str, name: str) -> int:
    """Parse a setting that must be a whole number above 0."""
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise ConfigurationError(f"{name} must be a whole number above 0, not {text!r}")
    return int(text)


def truth(text: str, name: str) -> bool:
    """Parse a setting that must be true or false."""
    if text.lower() not in ("true", "false", "1", "0"):
        raise ConfigurationError(f"{name} must be true or false, not {text!r}")
    return text.lower() in ("true", "1")
