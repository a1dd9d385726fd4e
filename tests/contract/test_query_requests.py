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


@pytest.mark.parametrize(("indexed", "pending", "rounds"), [(10, 0, 3), (400, 0, 3), (400, 3, 4)])
def test_a_query_takes_two_searches_and_at_most_four_rounds_of_dynamodb(aws, monkeypatch, indexed, pending, rounds):
    turns = [
        {"content": f"turn {n} on topic{n % 9}", "thread_id": f"t{n // 20}", "occurred_at": "2025-03-14"}
        for n in range(indexed + pending)
    ]
    client = aws.client()
    client.add("s", turns[:indexed])
    aws.settle()
    client.add("s", turns[indexed:])
    searches = counting(monkeypatch, type(aws.opensearch.transport), "perform_request")
    # One `get` sends its batches in parallel.
    gets, queries = (counting(monkeypatch, DynamoTable, name) for name in ("get", "pages"))

    space = find_space(aws.store, aws.tenant, "s")
    result = query_memories(aws.ports, space, QueryRequest(text="topic4 in March 2025"))

    assert (len(result.hits), result.pending) == (10, pending)
    assert (len(searches), len(gets) + len(queries)) == (2, rounds)
