"""What happens between the deletion of a long thread and the removal of its last message."""

import pytest

from memline.service.storage.keys import Prefix
from tests.support.shorthand import said


def test_a_long_deleted_thread_is_cleared_without_the_sweeper(backend, client):
    for _ in range(2):  # The second append is a log of its own, which the first links to.
        client.threads.append("s", "t", said(*["quartz5531"] * 250))

    client.threads.delete("s", "t")
    while backend.step_upkeep():
        pass

    assert backend.store.count(backend.scope("s").partition(Prefix.LOG_ENTRY)) == 0


@pytest.mark.slow
@pytest.mark.backends("embedded")
def test_a_query_looks_past_thousands_of_turns_that_have_just_been_deleted(backend, client):
    client.add("s", {"id": "kept", "content": "The garden needs water"})
    client.threads.append("s", "t", said(*(f"garden party {n}" for n in range(5300))), remember=True)
    backend.settle()

    client.threads.delete("s", "t")
    result = client.query("s", "garden party")

    assert ([hit.id for hit in result.hits], result.degraded) == (["kept"], [])
    backend.index.max_limit = 100  # As OpenSearch's is limited, and the store is searched instead.
    result = client.query("s", "garden party")
    assert ([hit.id for hit in result.hits], result.degraded) == (["kept"], [])
