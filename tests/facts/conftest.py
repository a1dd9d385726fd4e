import pytest

from tests.support.chat import scripted_model
from tests.support.facts import by_rule


@pytest.fixture
def model(backend):
    with scripted_model() as scripted:
        scripted.otherwise = by_rule
        backend.plug(chat=scripted.adapter())
        yield scripted


@pytest.fixture
def tell(backend, client, model):
    """Switch facts on in the space "s". Return a function that adds memories to it and runs the workers."""
    client.facts.enable("s")

    def add(*memories):
        client.add("s", list(memories))
        backend.settle()

    return add
