"""`debug=True`, and `DEBUG=true` in the environment."""

import reprlib
import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from memline.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxdict = 80, 8


def traced(function: Callable[P, T]) -> Callable[P, T]:
    """Show the call and its result on standard error, if asked to."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        result = function(*args, **kwargs)
        if kwargs.get("debug") or Settings().optional("DEBUG") in ("true", "True"):
            shown = [*map(_BRIEF.repr, args), *(f"{k}={_BRIEF.repr(v)}" for k, v in kwargs.items() if k != "debug")]
            print(f"agentmemory: {function.__name__}({', '.join(shown)}) -> {_BRIEF.repr(result)}", file=sys.stderr)
        return result

    return call
