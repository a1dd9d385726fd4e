import pytest

from memline import InvalidInputError, UnavailableError
from tests.support.shorthand import notes


def test_a_texts_vector_is_the_one_that_its_query_uses(backend, client):
    client.add("s", notes("tea", "coffee"))

    made = backend.client(read_only=True, spaces=["other"]).embed("some tea")

    by_text, by_vector = client.query("s", "some tea", mode="vector"), client.query("s", vector=made.vector)
    assert [hit.similarity for hit in by_vector.hits] == pytest.approx([hit.similarity for hit in by_text.hits])
    assert made.embedder == client.spaces()[0].embedder


def test_a_space_that_begins_with_such_a_vector_still_takes_text(client):
    made = client.embed("green tea")

    client.add("s", {"id": "tea", "content": "A drink", "vector": made.vector}, embedder=made.embedder)

    assert client.query("s", "green tea").hits[0].similarity == 1


def test_a_blank_text_a_missing_key_and_an_outage_are_errors(backend, client, http):
    with pytest.raises(InvalidInputError, match="text: must not be empty"):
        client.embed(" ")
    assert http.post("/v1/embed", json={"text": "tea"}, headers={"Authorization": ""}).status_code == 401
    backend.embedder.down = True
    with pytest.raises(UnavailableError):
        client.embed("tea")
