"""An embedder over a server, which fits its requests to what that server takes and to how fast it is."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from memline.adapters.embedders.caching import EmbedderSetupError
from memline.adapters.embedders.openai import (
    EmbeddingServer,
    NoAnswerInTimeError,
    RequestRefusedError,
    ServerFaultError,
)
from memline.domain.digest import digest
from memline.domain.errors import UnavailableError
from memline.domain.text.passages import split_by_estimate
from memline.domain.vectors import Vectors, unit
from memline.ports.embedder import OutOfTimeError, Purpose, background_work

_FIRST_BATCH = 4
_GROWTH = 4
_SHORTEST_HALVED = 64
_PLAIN_TEXT = "a plain text"


@dataclass(frozen=True)
class ServerLimits:
    batch: int = 96
    """The most inputs of one request."""
    timeout: float = 60
    """Seconds for one request of the indexer."""
    query_timeout: float = 12
    """Seconds for all that a caller waits for. A query and its pending memories then fit API Gateway's 29."""


class RemoteEmbedder:
    batch = inline_budget = 96

    def __init__(self, name: str, width: int, server: EmbeddingServer, limits: ServerLimits) -> None:
        self.name, self.width, self._server, self._limits = name, width, server, limits
        self._most, self._next_batch = limits.batch, min(_FIRST_BATCH, limits.batch)
        self._unclaimed: LRUCache[str, Vectors] = LRUCache(2 * self.batch)
        """What a call had got when it was cut short, by the text's hash. The next call goes on from there."""
        self._lock = threading.Lock()

    def split(self, text: str) -> list[str]:
        return split_by_estimate(text)

    def readable_share(self, text: str) -> float:
        return 1.0

    def word_vectors(self, passage: str, purpose: Purpose) -> None:
        return None

    def embed(self, passages: Sequence[str], purpose: Purpose) -> Vectors:
        return self._embed(passages, time.monotonic() + self._limits.query_timeout, purpose)

    def _embed(self, passages: Sequence[str], deadline: float, purpose: Purpose) -> Vectors:
        with self._lock:
            found = {text: self._unclaimed.pop(key) for text in passages if (key := digest(text)) in self._unclaimed}
        try:
            while missing := [text for text in passages if text not in found][: self._next_batch]:
                self._fill(found, missing, deadline, purpose)
        except (UnavailableError, RequestRefusedError):
            with self._lock:
                self._unclaimed.update({digest(text): vector for text, vector in found.items()})
            raise
        return np.array([found[text] for text in passages], np.float32)

    def _fill(self, found: dict[str, Vectors], texts: list[str], deadline: float, purpose: Purpose) -> None:
        """Embed the texts in one request. If that is refused, halve it, which shows whether a text is at fault."""
        try:
            found.update(zip(texts, self._request(texts, deadline, purpose), strict=True))
        except RequestRefusedError as refusal:
            if len(texts) == 1:
                found[texts[0]] = self._despite(refusal, texts[0], deadline, purpose)
                return
            half = (len(texts) + 1) // 2
            self._next_batch = half
            for part in (texts[:half], texts[half:]):
                self._fill(found, part, deadline, purpose)
            if not refusal.too_long:  # Each text is welcome, so it was their number.
                self._most = min(self._most, half)
                self._next_batch = min(self._next_batch, self._most)

    def _despite(self, refusal: RequestRefusedError, text: str, deadline: float, purpose: Purpose) -> Vectors:
        """Return the mean of the halves of a text that is too long for the model. Raise any other refusal."""
        if refusal.too_long and len(text) >= _SHORTEST_HALVED:
            middle = text.rfind(" ", len(text) // 4, len(text) // 2) + 1 or len(text) // 2
            halves = [half for half in (text[:middle], text[middle:]) if half.strip()]
            return unit(unit(self._embed(halves, deadline, purpose)).mean(axis=0))
        if refusal.reason:
            # Gemini answers a wrong key with status 400, as others do a wrong model. That must not fail the memory.
            try:
                self._request([_PLAIN_TEXT], deadline, "query")
            except RequestRefusedError as again:
                raise EmbedderSetupError(f"{self._server.label} refuses every text: {again.reason[:200]}") from None
        raise refusal

    def _request(self, texts: list[str], deadline: float, purpose: Purpose) -> Vectors:
        started, work = time.monotonic(), background_work()
        if not (work.may_go_on() if work else started < deadline):
            raise OutOfTimeError(f"{self._server.label} is slow, so the work goes on later")
        try:
            rows = self._server.embed(texts, self._limits.timeout if work else deadline - started)
        except NoAnswerInTimeError as error:
            self._next_batch = 1
            if work:
                raise EmbedderSetupError(f"{error}; the embedder's option timeout gives it longer") from error
            raise OutOfTimeError(f"{error}; the embedder's option query_timeout gives it longer") from error
        except ServerFaultError:
            self._next_batch = max(len(texts) // 2, 1)
            raise
        if len(rows) != len(texts):
            raise EmbedderSetupError(f"{self._server.label} gave {len(rows)} vectors for {len(texts)} inputs")
        if purpose == "passage":
            self._pace(len(texts), time.monotonic() - started)
        return rows

    def _pace(self, count: int, seconds: float) -> None:
        """Aim at requests that take a sixth of the timeout, which leaves room for longer texts and a busier server."""
        fitting = int(count * self._limits.timeout / 6 / max(seconds, 1e-6))
        self._next_batch = max(min(fitting, max(count * _GROWTH, self._next_batch), self._most), 1)
