"""Optional fields of pydantic models."""

from typing import Any

from pydantic import Field


def when_set(description: str | None = None) -> Any:
    """Declare an optional field that is left out of JSON while it is None."""
    return Field(default=None, description=description, exclude_if=lambda value: value is None)
