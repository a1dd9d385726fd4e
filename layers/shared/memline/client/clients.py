"""The two clients. Their methods are the same plans, so they differ only in `await`."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from memline.client import context, documents, files, memories, spaces, threads
from memline.client.agent_groups import Agents, AsyncAgents, AsyncBlocks, AsyncWebhooks, Blocks, Webhooks
from memline.client.methods import _Awaited, _awaited, _Blocking, _blocking
from memline.client.senders import AsyncSender, BlockingSender
from memline.client.transfer import exporting, importing
from memline.wire.memories import Memory, Order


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
    get_summary = _blocking(context.get_summary)
    put_summary = _blocking(context.put_summary)
    context = _blocking(context.context)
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
    get_summary = _awaited(context.get_summary)
    put_summary = _awaited(context.put_summary)
    context = _awaited(context.context)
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

    @property
    def blocks(self) -> Blocks:
        return Blocks(self)

    @property
    def agents(self) -> Agents:
        return Agents(self)

    @property
    def webhooks(self) -> Webhooks:
        return Webhooks(self)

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

    @property
    def blocks(self) -> AsyncBlocks:
        return AsyncBlocks(self)

    @property
    def agents(self) -> AsyncAgents:
        return AsyncAgents(self)

    @property
    def webhooks(self) -> AsyncWebhooks:
        return AsyncWebhooks(self)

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
