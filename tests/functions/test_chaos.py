"""A short `make chaos`, and the proof that each of its counts can fail."""

import pytest

from infra.chaos.guards import GUARDS
from infra.chaos.model import COUNTS
from infra.chaos.run import Plan, run

pytestmark = pytest.mark.slow

EXAMINED = {
    *("get", "list", "query with prompt and neighbours", "export of memories", "storage", "request to the model"),
    *("thread", "snapshot", "context", "export of a thread", "source", "export of a document", "turn"),
    *("agent's thread", "agent's snapshot", "agent's export", "agent's context", "turn's event", "turn's stream"),
}


def test_the_promises_hold_while_parts_fail(request, backend_name, monkeypatch):
    if backend_name != "embedded":
        request.getfixturevalue("aws_endpoint")
    if backend_name == "aws":
        monkeypatch.setenv("OPENSEARCH_URL", request.getfixturevalue("opensearch_url"))

    verdict, faults = run(Plan(backend_name, operations=400))

    assert {count: found for count, found in verdict.findings.items() if found} == {}
    assert (verdict.operations.total(), verdict.compared > 50) == (400, True)
    assert faults.keys() >= {"server killed", "workers killed", "answer lost", "index rebuilt"}
    assert backend_name != "embedded" or faults.keys() >= {"program forked", "clock set back", "clock set forward"}
    assert verdict.examined.keys() >= EXAMINED


def test_every_count_has_a_guard():
    assert {count for counts in GUARDS.values() for count in counts} == set(COUNTS)


@pytest.mark.parametrize("guard", GUARDS)
def test_the_run_fails_without_a_guard(guard):
    verdict, _ = run(Plan("embedded", operations=800, kills=0, without=guard))

    assert [count for count in GUARDS[guard] if not verdict.findings[count]] == []
