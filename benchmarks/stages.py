"""Where a warm query's time goes. Each stage is timed at the functions that begin it, less the stages inside it."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pkgutil import resolve_name
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.report import table

_QUERIES = "memline.service.queries"
_STAGES = {
    "the embedder": ["memline.adapters.embedders.onnx.OnnxEmbedder.embed"],
    "keywords, dates and intent of the text": [f"{_QUERIES}.query._search_options"],
    "the index": [f"memline.adapters.segments.index.SegmentIndex.{name}" for name in ("search", "around")],
    "measuring the candidates": [f"{_QUERIES}.search.SpaceSearch._pool"],
    "the ranking's signals": ["memline.domain.ranking.order.signals"],
    "checking the hits against the store": [f"{_QUERIES}.search.SpaceSearch._verify"],
    "the space, the outbox and the hits' models": ["memline.api.routing.find_space", f"{_QUERIES}.query.answer_query"],
}
_AROUND_IT = "the client, the route and JSON both ways"


class _Stopwatch:
    def __init__(self) -> None:
        self.spent = Counter[str]()
        self._inside = 0

    def timed(self, stage: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        outer, self._inside, start = self._inside, 0, time.perf_counter_ns()
        try:
            return function(*arguments, **options)
        finally:
            taken = time.perf_counter_ns() - start
            self.spent[stage] += taken - self._inside
            self._inside = outer + taken

    def wrap(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, **options: self.timed(stage, function, *arguments, **options)


def profile(query: Callable[[str], object], texts: Sequence[str]) -> None:
    """Print each stage's median. The texts must be new to the embedder's cache, and nothing may be pending."""
    stopwatch, runs = _Stopwatch(), []
    with ExitStack() as stack:
        for stage, targets in _STAGES.items():
            for target in targets:
                stack.enter_context(patch(target, stopwatch.wrap(stage, resolve_name(target))))
        for text in texts:
            stopwatch.timed(_AROUND_IT, query, text)
            runs.append(stopwatch.spent.copy())
            stopwatch.spent.clear()
    p50 = {stage: median(run[stage] for run in runs) / 1e6 for stage in (*_STAGES, _AROUND_IT)}
    rows = [(stage, taken, taken / sum(p50.values())) for stage, taken in p50.items()]
    table("Where a query's time goes", ("stage", "p50 ms", "share"), rows)
