import pytest

from memline import AsyncClient
from memline.local.transport import InProcessTransport


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def memory(backend):
    """The async client, on the same data as `client`."""
    return AsyncClient("http://test", backend.key(), transport=InProcessTransport(backend.app), retries=0)


@pytest.fixture
def unreachable():
    """A client of a server that is down."""
    return AsyncClient("http://127.0.0.1:1", "ml_key", retries=0)


@pytest.fixture
def requests(backend):
    """The last part of the path of each request that `counted` has made."""
    return []


@pytest.fixture
def counted(backend, requests):
    def app(event, context):
        requests.append(event["rawPath"].rpartition("/")[2])
        return backend.app(event, context)

    return AsyncClient("http://test", backend.key(), transport=InProcessTransport(app), retries=0)
