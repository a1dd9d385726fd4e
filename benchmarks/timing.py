"""Times several things in turns, so that the machine's load falls on all alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import TypeVar

T = TypeVar("T")


def milliseconds(call: Callable[[T], object], argument: T) -> float:
    start = time.perf_counter()
    call(argument)
    return (time.perf_counter() - start) * 1000


def medians(calls: Mapping[str, Callable[[T], object]], inputs: Sequence[T], *, run: int = 10) -> dict[str, float]:
    """Give every call every input, `run` of them at a time, and return its median in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for start in range(0, len(inputs), run):
        for name, call in calls.items():
            times[name] += [milliseconds(call, argument) for argument in inputs[start : start + run]]
    return {name: median(taken) for name, taken in times.items()}
