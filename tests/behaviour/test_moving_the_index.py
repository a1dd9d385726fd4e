"""A stack's `OpenSearch` changes to or from `none` while it is in use."""

from dataclasses import replace

import pytest

import memline
from infra.chaos.segments import all_segment_entries
from memline.api.app import create_app
from memline.local.transport import InProcessTransport
from memline.service.indexing.indexer import process_outbox
from memline.service.indexing.rebuild import continue_rebuild, current_rebuild, start_rebuild, watch_index
from memline.service.storage.keys import Prefix
from memline.service.storage.spaces import every_space
from memline.service.upkeep.diagnosis import check_index, check_spaces_fit
from memline.settings import Settings
from memline.wiring import indexes
from memline.wiring.indexes import NO_OPENSEARCH, stack_index
from tests.support.shorthand import ids, notes

pytestmark = [pytest.mark.aws, pytest.mark.own_indexes]


def deploy(aws, url=None):
    """Give every function a new process with this OpenSearch, and return the ports of the ones before."""
    earlier = replace(aws.ports, index=aws.index.real)
    changed = {"MEMLINE_OPENSEARCH_URL": url} if url else {}
    aws.index.real = stack_index(aws.store, aws.clock, Settings(aws.deployment.environment | changed))
    return earlier


def in_opensearch(aws):
    return sum(aws.indexed(aws.scope(space)) for space in ("s", "t"))


class Traffic:
    """Each call writes, forgets and queries, and checks that the answers are whole."""

    def __init__(self, aws):
        self._aws, self._client, self._calls = aws, aws.client(), 0
        self._client.add("s", notes(*map(str, range(130))))
        self._client.add("t", {"id": "own", "content": "x", "vector": [1, 0]})
        self.expected = set(map(str, range(130)))
        aws.settle()

    def __call__(self, *other_processes):
        self._calls += 1
        self._client.add("s", notes(f"new{self._calls}"))
        self._client.forget("s", str(self._calls))
        self.expected ^= {f"new{self._calls}", str(self._calls)}
        self._aws.settle()
        for app in (self._aws.app, *map(create_app, other_processes)):
            client = memline.Client("http://test", self._aws.key(), transport=InProcessTransport(app), retries=0)
            newest = client.query("s", f"new{self._calls}", mode="keyword", k=1)
            assert (ids(newest), newest.degraded) == ([f"new{self._calls}"], [])
            assert client.query("s", "zebra", mode="keyword").hits == []
            assert ids(client.query("t", vector=[1, 0])) == ["own"]
            assert set(ids(client.list("s", filter={"version": 1}))) == self.expected

    def during_the_rebuild(self, *other_processes):
        assert watch_index(self._aws.ports)
        self(*other_processes)
        assert not continue_rebuild(self._aws.ports, should_stop=lambda: True)
        self(*other_processes)
        assert continue_rebuild(self._aws.ports)
        self._aws.sweep_after(600)
        self(*other_processes)
        assert not watch_index(self._aws.ports)
        assert "as many memories" in check_index(self._aws.store, self._aws.index, list(every_space(self._aws.store)))


def test_a_prepared_move_out_of_opensearch_and_the_move_back_lose_nothing_and_fail_no_query(aws):
    traffic = Traffic(aws)
    api_process = deploy(aws)
    traffic(api_process)

    aws.index.real.leave_opensearch()
    traffic.during_the_rebuild(api_process)
    assert (in_opensearch(aws), len(all_segment_entries(aws.store))) == (0, 131)
    before_the_deployment = deploy(aws, NO_OPENSEARCH)
    traffic(before_the_deployment)
    assert not watch_index(aws.ports)

    aws.clock.advance(25 * 3600)
    deploy(aws)
    traffic.during_the_rebuild()
    assert (in_opensearch(aws), all_segment_entries(aws.store)) == (131, {})
    assert [key for key in aws.objects() if key.startswith(f"bodies/{Prefix.INDEX}/")] == []


def test_a_domain_that_goes_with_no_warning_fails_no_query_and_its_stale_index_is_not_used_again(aws):
    traffic = Traffic(aws)

    deploy(aws, NO_OPENSEARCH)
    traffic()
    assert aws.client().stats("s").pending == 2
    traffic.during_the_rebuild()
    assert len(all_segment_entries(aws.store)) == 131

    deploy(aws)
    traffic()
    traffic.during_the_rebuild()
    assert (in_opensearch(aws), all_segment_entries(aws.store)) == (131, {})


def test_a_stack_that_began_without_opensearch_gets_it_and_an_old_indexer_leaves_its_writes_pending(aws):
    deploy(aws, NO_OPENSEARCH)
    traffic, client = Traffic(aws), aws.client()
    old_process = deploy(aws)
    assert watch_index(aws.ports)

    client.add("t", {"id": "late", "content": "x", "vector": [0, 1]})
    outbox = {item.key for item in aws.store.scan(aws.scope("t").partition(Prefix.OUTBOX))}
    assert process_outbox(old_process, outbox) == outbox
    client.forget("t", "late")
    traffic.during_the_rebuild()

    assert in_opensearch(aws) == 131


@pytest.mark.parametrize("first", ["opensearch", "segments"])
def test_a_move_that_is_called_off_halfway_leaves_nothing_in_the_other_index(aws, first):
    here, there = (None, NO_OPENSEARCH) if first == "opensearch" else (NO_OPENSEARCH, None)
    deploy(aws, here)
    traffic = Traffic(aws)
    deploy(aws, there)
    start_rebuild(aws.ports)
    assert not continue_rebuild(aws.ports, should_stop=lambda: True)

    deploy(aws, here)
    traffic.during_the_rebuild()

    assert current_rebuild(aws.store) is None
    assert len(all_segment_entries(aws.store)) == (0 if first == "opensearch" else 131)
    assert first == "segments" or in_opensearch(aws) == 131


def test_doctor_warns_before_a_space_is_too_large_and_past_that_a_query_says_so(serverless, monkeypatch):
    client = serverless.client()
    client.add("s", notes(*map(str, range(50))))
    serverless.settle()
    spaces = list(every_space(serverless.store))

    def with_limit(memories):
        monkeypatch.setattr(indexes, "SPACE_BYTES_ON_LAMBDA", memories * 1750)
        deploy(serverless)
        found = client.query("s", "note 7", k=1)
        assert ids(found) == ["7"]
        return found.degraded

    assert (with_limit(100), "as many" in check_index(serverless.store, serverless.index, spaces)) == ([], True)
    for limit, degraded in ((56, []), (40, ["space_size"]), (10, ["index", "space_size"])):
        assert with_limit(limit) == degraded
        with pytest.raises(memline.ConfigurationError, match=f"without OpenSearch: {serverless.tenant}/s; split"):
            check_index(serverless.store, serverless.index, spaces)
    check_spaces_fit(serverless.store, spaces, 50 * 3000)
    with pytest.raises(memline.ConfigurationError, match="too large to do without OpenSearch"):
        check_spaces_fit(serverless.store, spaces, 50 * 2000)
