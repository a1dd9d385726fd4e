import pytest

from memline import Turn
from tests.support.chat import scripted_model


@pytest.fixture
def scripted():
    with scripted_model() as model:
        yield model


@pytest.fixture
def model(backend, scripted):
    backend.plug(chat=scripted.adapter())
    return scripted


@pytest.fixture
def tell(backend, client, model):
    """Send the agent "a" of the space "s" an input, run the workers, and return its turn or its failed event."""
    client.agents.create("s", "a")

    def send(given):
        event_id = client.agents.message("s", "a", given, wait=0).event_id
        while backend.step_agents():
            pass
        status = client.event(event_id)
        return Turn(**status.result) if status.status == "done" else status

    return send
