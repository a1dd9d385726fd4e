import pytest

import memline
from tests.support.shorthand import ids, notes


def test_history_shows_one_step_each_way_and_leaves_out_what_is_gone(client):
    client.add("s", notes("first", "gone", "unrelated"))
    client.add("s", notes("second", supersedes=["first", "gone", "never stored"]))
    client.add("s", notes("third", "rival", supersedes=["second"]))
    client.add("s", [{"id": "mentions", "content": "second", "supersedes": ["unrelated"]}])
    client.forget("s", ids=["gone"])

    history = client.history("s", "second")

    assert (history.memory.id, ids(history.supersedes), history.sources, history.facts) == ("second", ["first"], [], [])
    assert sorted(ids(history.superseded_by)) == ["rival", "third"]
    assert client.history("s", "third").superseded_by == []
    with pytest.raises(memline.NotFoundError):
        client.history("s", "gone")


@pytest.mark.backends("embedded")
def test_linked_memories_that_do_not_fit_the_answer_are_named(client):
    large = [f"large{n}" for n in range(9)]
    client.add("s", [{"id": id, "content": "x" * 500_000} for id in large])
    client.add("s", notes("new", supersedes=large))

    history = client.history("s", "new")

    assert (ids(history.supersedes), history.remaining) == (large[:8], large[8:])
