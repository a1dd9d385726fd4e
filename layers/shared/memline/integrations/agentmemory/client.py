"""The one connection that all the functions share."""

import os
import threading
from dataclasses import dataclass

from memline.client.clients import Client
from memline.domain.errors import InvalidInputError
from memline.integrations.agentmemory.category import PREFIX, Category
from memline.local.connect import Location, connect


@dataclass(frozen=True)
class Categories:
    """What `get_client` returns: Chroma's calls on whole collections, and Memline's own client as `memline`."""

    memline: Client

    def get_or_create_collection(self, category: str) -> Category:
        return Category(self.memline, category)

    def list_collections(self) -> list[Category]:
        names = (space.name for space in self.memline.spaces())
        return [Category(self.memline, name.removeprefix(PREFIX)) for name in names if name.startswith(PREFIX)]

    def delete_collection(self, category: str) -> None:
        Category(self.memline, category).wipe()


_lock = threading.Lock()
_current: Categories | None = None


def get_client() -> Categories:
    """Connect on first use: to `MEMLINE_URL`, else `MEMLINE_DATA`, else the user's data folder."""
    global _current
    with _lock:
        _current = _current or Categories(connect())
        return _current


def set_client(client: Client | Location) -> None:
    """Use this client, folder or URL from now on. With None, the next call reads the environment again.

    A client that was opened here closes once no call is using it.
    """
    global _current
    if not isinstance(client, Client | str | os.PathLike | None):
        raise InvalidInputError("must be a client from memline.connect, a folder or a URL", field="client")
    with _lock:
        _current = None if client is None else Categories(client if isinstance(client, Client) else connect(client))


def get_chroma_client() -> Categories:
    """The name of `get_client` in 0.3.1."""
    return get_client()


def set_chroma_client(data_storage_path: Location = "./memory") -> None:
    """The way to choose a folder in 0.3.1."""
    set_client(data_storage_path)


def category_named(name: str) -> Category:
    return get_client().get_or_create_collection(name)
