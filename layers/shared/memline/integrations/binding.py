"""Checks the client and space that an adapter is given when it is built, rather than in the middle of a run."""

from memline.client.clients import AsyncClient, Client
from memline.domain.errors import ConfigurationError
from memline.wire.fields import check_name


def checked(client: AsyncClient, space: str) -> tuple[AsyncClient, str]:
    if not isinstance(client, AsyncClient):
        raise ConfigurationError(f"needs a client from memline.connect_async, not a {type(client).__name__}")
    return client, check_name(space, "space")


def checked_blocking(client: Client, space: str) -> tuple[Client, str]:
    if not isinstance(client, Client):
        raise ConfigurationError(f"needs a client from memline.connect, not a {type(client).__name__}")
    return client, check_name(space, "space")
