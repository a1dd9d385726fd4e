import pytest

from memline import ConflictError, ForbiddenError
from tests.support.shorthand import ids, notes

MINE = [{"id": "1", "content": "my boiler leaks"}, {"id": "2", "content": "I like tea"}]
SHARED = [{"id": "1", "content": "a boiler that leaks needs a new seal"}, {"id": "3", "content": "opening hours"}]


def test_several_spaces_rank_as_one_would(backend, client):
    client.add("mine", MINE)
    client.add("shared", SHARED)
    client.add("both", [{"content": memory["content"]} for memory in MINE + SHARED])
    backend.settle()

    hits = client.query("mine", "boiler leaks", other_spaces=["shared", "mine", "empty"], include_vectors=True).hits

    assert [(hit.space, hit.id) for hit in hits[:2]] == [("mine", "1"), ("shared", "1")]
    assert all(hit.vector for hit in hits)
    together = {hit.content: hit.score for hit in client.query("both", "boiler leaks").hits}
    assert {hit.content: hit.score for hit in hits} == pytest.approx(together, abs=1e-5)


def test_a_new_user_finds_the_shared_space(client):
    client.add("shared", SHARED)

    result = client.query("new", "boiler", k=1, other_spaces="shared")

    assert (result.hits[0].space, result.pending) == ("shared", 2)


def test_threads_of_one_name_in_two_spaces_are_two_threads(backend, client):
    client.add("mine", notes("a1", "walrus", thread_id="t"))
    client.add("shared", notes("b1", "walrus", "b3", thread_id="t"))
    backend.settle()

    hits = client.query("mine", "walrus", mode="keyword", other_spaces="shared", neighbours=3).hits

    assert {hit.space: ids(hit.before + hit.after) for hit in hits} == {"mine": ["a1"], "shared": ["b1", "b3"]}


def test_a_key_must_cover_every_space(backend, client):
    client.add("shared", SHARED)
    limited = backend.client(spaces=["mine"])

    with pytest.raises(ForbiddenError, match="shared"):
        limited.query("mine", "boiler", other_spaces="shared")
    with pytest.raises(ForbiddenError, match="shared"):
        limited.submit("query", "mine", text="boiler", other_spaces=["shared"])
    assert backend.client("-other").query("mine", "boiler", other_spaces="shared").hits == []


def test_spaces_with_different_vectors_are_refused_by_name(client):
    client.add("mine", MINE)
    client.add("own", {"content": "boiler", "vector": [1, 0]}, embedder="tiny")

    with pytest.raises(ConflictError, match=r"mine holds hashing.* own holds tiny"):
        client.query("mine", "boiler", other_spaces="own")
