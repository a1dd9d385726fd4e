"""A short `make chaos`, and the proof that each of its counts can fail."""

import pytest

from infra.chaos.guards import GUARDS
from infra.chaos.run import Plan, run

pytestmark = pytest.mark.slow


def test_the_promises_hold_while_parts_fail(request, backend_name, monkeypatch):
    if backend_name == "aws":
        request.getfixturevalue("aws_endpoint")
        monkeypatch.setenv("OPENSEARCH_URL", request.getfixturevalue("opensearch_url"))

    verdict, faults = run(Plan(backend_name, operations=400))

    assert {count: found for count, found in verdict.findings.items() if found} == {}
    assert (verdict.operations.total(), verdict.compared > 50) == (400, True)
    assert faults.keys() >= {"server killed", "workers killed", "answer lost", "index rebuilt"}


@pytest.mark.parametrize("guard", GUARDS)
def test_the_run_fails_without_a_guard(guard):
    verdict, _ = run(Plan("embedded", operations=400, kills=0, without=guard))

    assert verdict.findings[GUARDS[guard]]
