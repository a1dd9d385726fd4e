"""Makes a plan a method of the blocking client, or of the awaited one."""

import inspect
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, get_args

from memline.client.calls import Plan
from memline.client.senders import AsyncSender, BlockingSender

P = ParamSpec("P")
T = TypeVar("T")


def _as_method(method: Any, plan: Callable[..., Any]) -> Any:
    """Make `help` show the method as it is called."""
    signature = inspect.signature(plan)
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY), *signature.parameters.values()]
    method = wraps(plan)(method)
    method.__signature__ = signature.replace(
        parameters=parameters, return_annotation=get_args(signature.return_annotation)[-1]
    )
    return method


def _blocking(plan: Callable[P, Plan[T]]) -> Callable[Concatenate[Any, P], T]:
    def method(self: BlockingSender, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(plan(*args, **kwargs))

    return _as_method(method, plan)  # type: ignore[no-any-return]


def _awaited(plan: Callable[P, Plan[T]]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    async def method(self: AsyncSender, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(plan(*args, **kwargs))

    return _as_method(method, plan)  # type: ignore[no-any-return]


class _Blocking:
    def __init__(self, client: BlockingSender) -> None:
        self._run = client._run


class _Awaited:
    def __init__(self, client: AsyncSender) -> None:
        self._run = client._run
