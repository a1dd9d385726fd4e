"""Page cursors, and answers that fit a Lambda response."""

import base64
from collections.abc import Callable, Iterable
from typing import TypeVar

from pydantic_core import to_json

from memline.domain import limits
from memline.domain.errors import InvalidInputError

T = TypeVar("T")

_LONGEST_POSITION = 1024


def to_cursor(listing: str, position: str | None) -> str | None:
    """Return an opaque cursor for a position in the named listing, or None at the listing's end."""
    if position is None:
        return None
    return base64.urlsafe_b64encode(f"{listing}:{position}".encode()).decode().rstrip("=")


def from_cursor(listing: str, cursor: str | None) -> str | None:
    """Return a cursor's position, or None without a cursor. One from another listing is refused."""
    if cursor is None:
        return None
    try:
        name, _, position = base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", True).decode().partition(":")
    except ValueError:
        name = position = ""
    if name != listing or not 0 < len(position.encode()) <= _LONGEST_POSITION:
        raise InvalidInputError("is not a cursor of this listing and order", code="invalid_cursor", field="cursor")
    return position


def bad_cursor() -> InvalidInputError:
    """Return the error for a cursor whose position its listing cannot read."""
    return InvalidInputError("is not a cursor of this listing", code="invalid_cursor", field="cursor")


class AnswerBudget:
    """Counts an answer's bytes. The first item always fits."""

    def __init__(self, room: int = limits.ANSWER_BYTES) -> None:
        self._room, self._spent = room, 0

    def admits(self, item: object) -> bool:
        first = self._spent == 0
        self._spent += len(to_json(item))
        return first or self._spent <= self._room


def take_page(
    listing: str, entries: Iterable[T], limit: int, position: Callable[[T], str]
) -> tuple[list[T], str | None]:
    """Return as many entries as the limit and an answer allow, and the cursor of the rest."""
    page, budget = list[T](), AnswerBudget()
    for entry in entries:
        if len(page) == limit or not budget.admits(entry):
            return page, to_cursor(listing, position(page[-1]))
        page.append(entry)
    return page, None
