"""Logging that never holds a caller's text."""

import logging
import traceback

from memline.domain.errors import MemlineError


def log_failure(logger: logging.Logger, what: str, error: BaseException) -> None:
    """Log our own errors by their message, and others by type and place only: their messages can quote a memory."""
    if isinstance(error, MemlineError):
        logger.warning("%s: %s", what, error.message)
    else:
        logger.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def reportable(error: Exception) -> MemlineError:
    """Return an error that an event can keep: one of our own, or only the type of another."""
    return error if isinstance(error, MemlineError) else MemlineError(f"unexpected {type(error).__name__}")
