import pytest

from memline.adapters.aws.table import DynamoTable
from memline.service.queries.query import query_memories
from memline.service.storage.spaces import find_space
from memline.wire.queries import QueryRequest

pytestmark = pytest.mark.aws


def counting(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(name) or real(*given, **named))
    return calls


def fill(aws, indexed, pending):
    turns = [
        {"content": f"turn {n} on topic{n % 9}", "thread_id": f"t{n // 20}", "occurred_at": "2025-03-14"}
        for n in range(indexed + pending)
    ]
    client = aws.client()
    client.add("s", turns[:indexed])
    aws.settle()
    client.add("s", turns[indexed:])
    return client


def ask(aws):
    space = find_space(aws.store, aws.tenant, "s")
    return query_memories(aws.ports, space, QueryRequest(text="topic4 in March 2025"))


@pytest.mark.parametrize(("indexed", "pending", "rounds"), [(10, 0, 3), (400, 0, 3), (400, 3, 4)])
def test_a_query_takes_two_searches_and_at_most_four_rounds_of_dynamodb(aws, monkeypatch, indexed, pending, rounds):
    fill(aws, indexed, pending)
    searches = counting(monkeypatch, type(aws.opensearch.transport), "perform_request")
    # One `get` sends its batches in parallel.
    gets, queries = (counting(monkeypatch, DynamoTable, name) for name in ("get", "pages"))

    result = ask(aws)

    assert (len(result.hits), result.pending) == (10, pending)
    assert (len(searches), len(gets) + len(queries)) == (2, rounds)


@pytest.mark.parametrize(("pending", "rounds"), [(0, 4), (3, 5)])
def test_without_opensearch_a_warm_query_reads_only_the_manifest_in_place_of_both_searches(
    serverless, monkeypatch, pending, rounds
):
    client = fill(serverless, 400, pending)
    client.query("s", "warming up")
    serverless.recorder.requests.clear()
    gets, queries = (counting(monkeypatch, DynamoTable, name) for name in ("get", "pages"))

    result = serverless.recorder.as_function("api", ask)(serverless)

    assert (len(result.hits), result.pending, len(gets) + len(queries)) == (10, pending, rounds)
    assert {request.service for request in serverless.recorder.requests} == {"dynamodb"}
