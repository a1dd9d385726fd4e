"""The two clients. Their methods are the same plans, so they differ only in `await`."""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, get_args

from memline.client import memories, spaces
from memline.client.calls import Plan
from memline.client.senders import AsyncSender, BlockingSender
from memline.wire.memories import Memory, Order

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


def _blocking(plan: Callable[P, Plan[T]]) -> Callable[Concatenate[BlockingSender, P], T]:
    def method(self: BlockingSender, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(plan(*args, **kwargs))

    return _as_method(method, plan)  # type: ignore[no-any-return]


def _awaited(plan: Callable[P, Plan[T]]) -> Callable[Concatenate[AsyncSender, P], Coroutine[Any, Any, T]]:
    async def method(self: AsyncSender, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(plan(*args, **kwargs))

    return _as_method(method, plan)  # type: ignore[no-any-return]


class Client(BlockingSender):
    """Memline's API. It is safe to share between threads. It retries, pages and splits batches by itself."""

    add = _blocking(memories.add)
    get = _blocking(memories.get)
    page = _blocking(memories.page)
    update = _blocking(memories.update)
    query = _blocking(memories.query)
    forget = _blocking(memories.forget)
    failures = _blocking(memories.failures)
    retry_failures = _blocking(memories.retry_failures)
    stats = _blocking(spaces.stats)
    erase = _blocking(spaces.erase)
    submit = _blocking(spaces.submit)
    event = _blocking(spaces.event)
    retry_event = _blocking(spaces.retry_event)
    spaces = _blocking(spaces.spaces)

    def list(
        self,
        space: str,
        *,
        filter: dict[str, Any] | None = None,
        order: Order = "created_at",
        include_vectors: bool = False,
    ) -> Iterator[Memory]:
        """Yield every memory that matches, fetching pages as they are needed."""
        cursor = None
        while True:
            page = self.page(space, filter=filter, order=order, include_vectors=include_vectors, cursor=cursor)
            yield from page.memories
            if (cursor := page.next) is None:
                return


class AsyncClient(AsyncSender):
    """`Client` for asyncio."""

    add = _awaited(memories.add)
    get = _awaited(memories.get)
    page = _awaited(memories.page)
    update = _awaited(memories.update)
    query = _awaited(memories.query)
    forget = _awaited(memories.forget)
    failures = _awaited(memories.failures)
    retry_failures = _awaited(memories.retry_failures)
    stats = _awaited(spaces.stats)
    erase = _awaited(spaces.erase)
    submit = _awaited(spaces.submit)
    event = _awaited(spaces.event)
    retry_event = _awaited(spaces.retry_event)
    spaces = _awaited(spaces.spaces)

    async def list(
        self,
        space: str,
        *,
        filter: dict[str, Any] | None = None,
        order: Order = "created_at",
        include_vectors: bool = False,
    ) -> AsyncIterator[Memory]:
        """Yield every memory that matches, fetching pages as they are needed."""
        cursor = None
        while True:
            page = await self.page(space, filter=filter, order=order, include_vectors=include_vectors, cursor=cursor)
            for memory in page.memories:
                yield memory
            if (cursor := page.next) is None:
                return
