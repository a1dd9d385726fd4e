"""AG2's virtual file system, on a space's files."""

from ag2.knowledge import ChangeCallback, ChangeSubscription
from ag2.knowledge.polling import PollingChangeWatcher

from memline.client.clients import AsyncClient
from memline.domain import limits
from memline.domain.errors import InvalidInputError
from memline.domain.values import check_text
from memline.integrations.binding import checked
from memline.integrations.names import name_for


class MemlineKnowledgeStore:
    """A `KnowledgeStore` in the files of `space`. Stores with different names share nothing.

    A model chooses the paths. They are keys under the store's own prefix, where ".." is a name like any other.
    """

    def __init__(self, client: AsyncClient, space: str, name: str = "default", *, poll_seconds: float = 2) -> None:
        client, self._space = checked(client, space)
        self._client, self._poll_seconds = client, poll_seconds
        self._root = f"ag2/knowledge/{name_for(name, 'name')}"

    async def read(self, path: str) -> str | None:
        data = await self._client.files.get(self._space, self._key(path))
        return None if data is None else data.decode()

    async def write(self, path: str, content: str) -> None:
        await self._client.files.put(self._space, self._key(path), _encoded(content))

    async def append(self, path: str, content: str) -> int:
        """Append atomically, and return the byte offset where the content starts."""
        return await self._client.files.append(self._space, self._key(path), _encoded(content))

    async def read_range(self, path: str, start: int, end: int | None = None) -> str:
        return (await self._client.files.get(self._space, self._key(path), start=start, end=end) or b"").decode()

    async def exists(self, path: str) -> bool:
        key = self._key(path)
        first = await self._client.files.list(self._space, key, limit=1)
        if not first or first[0].key == key or first[0].key.startswith(_folder(key)):
            return bool(first)
        return bool(await self._client.files.list(self._space, _folder(key), limit=1))  # "a.md" sorts before "a/b".

    async def delete(self, path: str) -> None:
        """Delete the file at a path, and everything below it."""
        await self._client.files.delete(self._space, self._key(path))
        await self._client.files.delete_prefix(self._space, _folder(self._key(path)))

    async def on_change(self, path: str, callback: ChangeCallback) -> ChangeSubscription:
        """Call back for each file at or below a path that any process changes. It looks every `poll_seconds`."""
        watcher = PollingChangeWatcher(backend=self, prefix=path, callback=callback, interval_s=self._poll_seconds)
        await watcher.start()
        return watcher

    async def list_versions_under(self, path: str) -> dict[str, object]:
        """Return each file at or below a path with its time and size. AG2's watcher polls this."""
        key = self._key(path)
        return {
            file.key.removeprefix(self._root): (file.updated_at, file.size)
            for file in await self._client.files.list(self._space, key)
            if file.key == key or file.key.startswith(_folder(key))
        }

    async def list(self, path: str = "/") -> list[str]:
        return await self._client.files.children(self._space, _folder(self._key(path)))

    def _key(self, path: str) -> str:
        if not isinstance(path, str):
            raise InvalidInputError("must be text", field="path")
        normal = "/" + "/".join(filter(None, path.split("/")))
        return self._root + check_text(normal, limits.ID_BYTES - len(self._root) - len("/"), field="path")


def _folder(key: str) -> str:
    return key.rstrip("/") + "/"


def _encoded(content: str) -> bytes:
    try:
        return str.encode(content)
    except (TypeError, UnicodeEncodeError):
        raise InvalidInputError("must be text that UTF-8 can hold", field="content") from None
