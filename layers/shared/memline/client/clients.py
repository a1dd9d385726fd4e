"""The two clients. Their methods are the same plans, so they differ only in `await`."""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, get_args

from memline.client import documents, files, memories, spaces, threads
from memline.client.calls import Plan
from memline.client.senders import AsyncSender, BlockingSender
from memline.client.transfer import exporting, importing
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


class Threads(_Blocking):
    """Ordered logs of JSON messages, each with a state document."""

    append = _blocking(threads.append)
    replace = _blocking(threads.replace)
    read = _blocking(threads.read)
    pop = _blocking(threads.pop)
    get_state = _blocking(threads.get_state)
    put_state = _blocking(threads.put_state)
    snapshot = _blocking(threads.snapshot)
    restore = _blocking(threads.restore)
    info = _blocking(threads.info)
    set_expiry = _blocking(threads.set_expiry)
    delete = _blocking(threads.delete)
    list = _blocking(threads.list_threads)


class AsyncThreads(_Awaited):
    """`Threads` for asyncio."""

    append = _awaited(threads.append)
    replace = _awaited(threads.replace)
    read = _awaited(threads.read)
    pop = _awaited(threads.pop)
    get_state = _awaited(threads.get_state)
    put_state = _awaited(threads.put_state)
    snapshot = _awaited(threads.snapshot)
    restore = _awaited(threads.restore)
    info = _awaited(threads.info)
    set_expiry = _awaited(threads.set_expiry)
    delete = _awaited(threads.delete)
    list = _awaited(threads.list_threads)


class Files(_Blocking):
    """Bytes under keys."""

    put = _blocking(files.put)
    append = _blocking(files.append)
    get = _blocking(files.get)
    children = _blocking(files.children)
    delete = _blocking(files.delete)
    delete_prefix = _blocking(files.delete_prefix)
    list = _blocking(files.list_files)


class AsyncFiles(_Awaited):
    """`Files` for asyncio."""

    put = _awaited(files.put)
    append = _awaited(files.append)
    get = _awaited(files.get)
    children = _awaited(files.children)
    delete = _awaited(files.delete)
    delete_prefix = _awaited(files.delete_prefix)
    list = _awaited(files.list_files)


class Documents(_Blocking):
    """Source files, cut into memories that cite them."""

    put = _blocking(documents.put)
    info = _blocking(documents.info)
    get = _blocking(documents.get)
    delete = _blocking(documents.delete)
    list = _blocking(documents.list_documents)


class AsyncDocuments(_Awaited):
    """`Documents` for asyncio."""

    put = _awaited(documents.put)
    info = _awaited(documents.info)
    get = _awaited(documents.get)
    delete = _awaited(documents.delete)
    list = _awaited(documents.list_documents)


class Client(BlockingSender):
    """Memline's API. It is safe to share between threads. It retries, pages and splits batches by itself."""

    add = _blocking(memories.add)
    get = _blocking(memories.get)
    page = _blocking(memories.page)
    update = _blocking(memories.update)
    query = _blocking(memories.query)
    embed = _blocking(memories.embed)
    forget = _blocking(memories.forget)
    failures = _blocking(memories.failures)
    retry_failures = _blocking(memories.retry_failures)
    stats = _blocking(spaces.stats)
    erase = _blocking(spaces.erase)
    submit = _blocking(spaces.submit)
    event = _blocking(spaces.event)
    failed_events = _blocking(spaces.failed_events)
    retry_event = _blocking(spaces.retry_event)
    spaces = _blocking(spaces.spaces)
    counter = _blocking(files.counter)
    increment = _blocking(files.increment)
    export_file = _blocking(exporting.export_file)
    import_file = _blocking(importing.import_file)

    @property
    def documents(self) -> Documents:
        return Documents(self)

    @property
    def threads(self) -> Threads:
        return Threads(self)

    @property
    def files(self) -> Files:
        return Files(self)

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
    embed = _awaited(memories.embed)
    forget = _awaited(memories.forget)
    failures = _awaited(memories.failures)
    retry_failures = _awaited(memories.retry_failures)
    stats = _awaited(spaces.stats)
    erase = _awaited(spaces.erase)
    submit = _awaited(spaces.submit)
    event = _awaited(spaces.event)
    failed_events = _awaited(spaces.failed_events)
    retry_event = _awaited(spaces.retry_event)
    spaces = _awaited(spaces.spaces)
    counter = _awaited(files.counter)
    increment = _awaited(files.increment)
    export_file = _awaited(exporting.export_file)
    import_file = _awaited(importing.import_file)

    @property
    def documents(self) -> AsyncDocuments:
        return AsyncDocuments(self)

    @property
    def threads(self) -> AsyncThreads:
        return AsyncThreads(self)

    @property
    def files(self) -> AsyncFiles:
        return AsyncFiles(self)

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
