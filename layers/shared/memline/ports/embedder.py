"""Text to vectors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, Protocol

from memline.domain.errors import InvalidInputError, UnavailableError
from memline.domain.ranking.word_vectors import WordVectors
from memline.domain.vectors import Vectors

Purpose = Literal["passage", "query"]


class EmbeddingRefusedError(InvalidInputError):
    """The model works, but not for this text. A model that does not work raises `UnavailableError`."""

    default_code = "embedding_refused"


class OutOfTimeError(UnavailableError):
    """A slow server has used up the caller's time. What it has embedded so far is kept for the next call."""

    default_code = "embedder_unavailable"


class BackgroundWork:
    """Embedding that no caller waits for."""

    def __init__(self, should_stop: Callable[[], bool]) -> None:
        self._should_stop, self._has_begun = should_stop, False

    def may_go_on(self) -> bool:
        """Whether a server may get another request. The first is always allowed, so that the work advances."""
        allowed, self._has_begun = not (self._has_begun and self._should_stop()), True
        return allowed


_BACKGROUND: ContextVar[BackgroundWork | None] = ContextVar("background", default=None)
background_work = _BACKGROUND.get


@contextmanager
def in_background(should_stop: Callable[[], bool]) -> Iterator[None]:
    """Give a server its long timeout, for as long as the work need not stop."""
    token = _BACKGROUND.set(BackgroundWork(should_stop))
    try:
        yield
    finally:
        _BACKGROUND.reset(token)


class Embedder(Protocol):
    name: str
    """Equal names promise comparable vectors."""
    width: int
    batch: int
    """How many passages one call to the model takes."""
    inline_budget: int
    """How many passages a request may embed while its caller waits."""

    def split(self, text: str) -> list[str]:
        """Return passages that each fit the model."""

    def readable_share(self, text: str) -> float:
        """Return the share of the text that the model can read, or 1 where that cannot be known."""

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        """Return a row for each passage. A row does not depend on the others."""

    def word_vectors(self, passage: str, purpose: Purpose) -> WordVectors | None:
        """Return the vectors of a passage's words, if the model shows them. Just after `embed`, this costs little."""
