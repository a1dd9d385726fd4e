from dataclasses import replace

import pytest

from memline import InvalidInputError, UnavailableError
from memline.api.app import create_app
from memline.domain.ranking.blend import RERANKED
from tests.support.shorthand import ids, numbered


class Judge:
    down = False

    def judge(self, query, texts):
        self.read = texts
        if self.down:
            raise UnavailableError("the reranker is switched off")
        return [10.0 if "seal" in text else -10.0 for text in texts]


@pytest.fixture
def judge(backend):
    judge = Judge()
    backend.app = create_app(replace(backend.ports, reranker=judge))
    return judge


@pytest.fixture
def client(backend, judge):
    client = backend.client()
    client.add("s", [{"id": "plain", "content": "boiler leaks"}, {"id": "judged", "content": "boiler leaks, bad seal"}])
    return client


def test_the_reranker_is_blended_in_and_explained(client):
    assert ids(client.query("s", "boiler leaks", k=1)) == ["plain"]

    (hit,) = client.query("s", "boiler leaks", k=1, rerank=True, explain=True).hits

    assert (hit.id, hit.signals["rerank"] > 0) == ("judged", True)
    assert sum(hit.signals.values()) == pytest.approx(hit.score, abs=1e-4)


def test_it_reads_a_capped_pool_and_the_rest_follow_in_order(client, judge):
    client.add("s", numbered(60))

    scores = [hit.score for hit in client.query("s", "boiler note", k=60, rerank=True).hits]

    assert (len(judge.read), len(scores), scores) == (RERANKED, 60, sorted(scores, reverse=True))


def test_it_reads_the_part_of_a_long_memory_that_matched(client, judge):
    client.add("s", {"id": "long", "content": "filler words here. " * 600 + "walrus tusks " * 20})

    client.query("s", "walrus tusks", rerank=True)

    assert "walrus" in judge.read[0]


def test_when_it_fails_the_first_order_stands_and_the_answer_says_so(client, judge):
    judge.down = True

    result = client.query("s", "boiler leaks", rerank=True)

    assert (result.hits, result.degraded) == (client.query("s", "boiler leaks").hits, ["reranker"])


def test_it_needs_text(client):
    with pytest.raises(InvalidInputError, match="reranked query needs text"):
        client.query("s", vector=[1.0], rerank=True)
