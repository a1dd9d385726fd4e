"""Rebuilding the index, by command and by itself."""

import threading
from dataclasses import replace

import pytest

from memline import ConfigurationError, UnavailableError
from memline.adapters.opensearch.mapping import FORMAT, index_definition
from memline.ports.index import Change
from memline.ports.store import Delete
from memline.service.indexing.index_changes import changes_of
from memline.service.indexing.rebuild import continue_rebuild, current_rebuild, start_rebuild
from memline.service.storage.keys import Prefix
from memline.service.storage.spaces import every_space, find_space
from memline.service.storage.vectors import load_embedded
from memline.service.upkeep.diagnosis import check_index
from memline.settings import Settings
from memline.wiring.indexes import stack_index
from tests.support.backends import AwsBackend
from tests.support.shorthand import ids, notes

HAS_STATEMENTS = {"nested": {"path": "statements", "query": {"match_all": {}}}}

pytestmark = pytest.mark.own_indexes


def rebuild(backend):
    start_rebuild(backend.ports)
    assert continue_rebuild(backend.ports)


def diagnosis(backend):
    return check_index(backend.store, backend.index, list(every_space(backend.store)))


def found(client, space="s", mode="vector"):
    result = client.query(space, "a note", mode=mode, k=100)
    return set(ids(result)), result.degraded


def test_a_rebuild_restores_what_is_missing_and_drops_what_is_stray_without_embedding(backend, client):
    other = backend.client("-other")
    client.add("s", notes("kept", "missing"))
    client.add("narrow", [{"id": "own", "content": "x", "vector": [1, 0]}])
    other.add("s", notes("theirs"))
    backend.settle()
    space = find_space(backend.store, backend.tenant, "s")
    kept, missing = load_embedded(backend.store, space, map(space.scope.ref, ("kept", "missing")))
    backend.index.apply([Change(space.index_partition, missing.record.ref, missing.record.sequence_number)])
    with pytest.raises(ConfigurationError, match=f"{backend.tenant}/s; run `memline reindex`"):
        diagnosis(backend)
    (stray,) = changes_of(kept)
    backend.index.apply([replace(stray, ref="stray", entry=replace(stray.entry, ref="stray"))])
    assert found(client) == ({"kept"}, [])
    backend.embedder.embedded.clear()

    rebuild(backend)
    backend.settle()

    assert backend.embedder.embedded == []
    assert (found(client), found(other)) == (({"kept", "missing"}, []), ({"theirs"}, []))
    assert (backend.indexed(space.scope), backend.indexed(backend.scope("narrow"))) == (2, 1)
    assert "as many memories as the store" in diagnosis(backend)


def test_queries_and_writes_go_on_during_a_rebuild_that_is_interrupted_after_each_page(backend, client):
    for start in (0, 100):
        client.add("s", notes(*map(str, range(start, start + 60))))
    client.add("z-erased", notes("a"))
    backend.settle()
    start_rebuild(backend.ports)

    assert not continue_rebuild(backend.ports, should_stop=lambda: True)
    client.forget("s", ["0", "159"])
    client.update("s", "1", content="quartz")
    client.add("a-behind", notes("new"))
    backend.settle()
    assert (ids(client.query("s", "quartz", mode="keyword")), len(found(client)[0])) == (["1"], 100)
    for _ in range(2):
        assert not continue_rebuild(backend.ports, should_stop=lambda: True)
    assert current_rebuild(backend.store).copied == 120
    client.erase("z-erased")
    backend.settle()
    assert backend.indexed(backend.scope("z-erased")) == 0
    assert continue_rebuild(backend.ports)

    assert [backend.indexed(backend.scope(name)) for name in ("s", "a-behind", "z-erased")] == [118, 1, 0]
    assert (ids(client.query("s", "quartz", mode="keyword")), found(client, "a-behind")) == (["1"], ({"new"}, []))


@pytest.mark.parametrize("removal", ["forget", "erase"])
def test_what_goes_between_a_rebuilds_read_and_its_write_stays_gone(backend, client, removal):
    client.add("s", notes("a"))
    backend.settle()

    def refill(*arguments):
        client.forget("s", "a") if removal == "forget" else client.erase("s")
        backend.settle()
        return backend.index.real.refill(*arguments)

    backend.index.refill = refill
    rebuild(backend)
    backend.settle()

    assert backend.indexed(backend.scope("s")) == 0


def test_a_memory_whose_indexer_is_overtaken_by_a_whole_rebuild_is_not_lost(backend, client):
    client.add("s", notes("slow"))

    def before_saving_vectors(_):
        backend.store.before_commit = None
        operator = threading.Thread(target=rebuild, args=[backend])
        operator.start()
        operator.join()

    backend.store.before_commit = before_saving_vectors
    backend.settle()

    assert current_rebuild(backend.store) is None
    assert (found(client), backend.indexed(backend.scope("s"))) == (({"slow"}, []), 1)


def test_a_failed_memory_stays_failed_and_is_still_found_by_keyword(backend, client):
    backend.embedder.refuses = "odd"
    client.add("s", notes("odd", "even"))
    backend.settle()

    rebuild(backend)

    assert (client.stats("s").pending, client.stats("s").failed) == (0, 1)
    assert found(client, mode="keyword") == ({"odd", "even"}, [])


def test_an_outage_stops_a_rebuild_before_it_replaces_anything(backend, client):
    client.add("s", notes("a"))
    backend.settle()
    backend.index.refill = lambda *_: {0: UnavailableError("too busy")}

    with pytest.raises(UnavailableError):
        rebuild(backend)

    assert (found(client), current_rebuild(backend.store).copied) == (({"a"}, []), 0)


@pytest.mark.backends("embedded", "serverless")
def test_a_lost_segment_is_reported_and_then_rebuilt_with_no_command(backend, client):
    client.add("s", notes(*map(str, range(30))))
    backend.settle()
    if isinstance(backend, AwsBackend):
        body = max(backend.objects().items(), key=lambda pair: len(pair[1]))[0]
        backend.deployment.s3.delete_object(Bucket=backend.deployment.values["Bucket"], Key=body)
    else:
        _, segment, _ = backend.store.scan(backend.scope("s").partition(Prefix.INDEX))
        backend.store.commit([Delete(segment.key)])

    assert found(client) == (set(map(str, range(30))), ["index"])
    with pytest.raises(ConfigurationError, match="is lost"):
        diagnosis(backend)
    backend.clock.advance(60)
    backend.run_sweeper() if isinstance(backend, AwsBackend) else backend.settle()

    assert found(client) == (set(map(str, range(30))), [])
    assert "as many memories as the store" in diagnosis(backend)


def indexes(aws):
    return aws.opensearch.indices.get(index=f"{aws.deployment.values['Table']}-*")


@pytest.mark.aws
@pytest.mark.parametrize("leaves_junk", [False, True])
def test_a_lost_index_is_not_hidden_by_new_writes_and_the_sweeper_rebuilds_it(aws, leaves_junk):
    client = aws.client()
    client.add("s", notes("old", "gone"))
    aws.settle()
    assert aws.run_sweeper()["IndexNeedsRebuild"] == 0
    (name,) = indexes(aws)
    aws.opensearch.indices.delete(index=name)
    if leaves_junk:  # As a removal does that is under way at that moment.
        aws.opensearch.indices.create(index=name.removesuffix(f"-v{FORMAT}"))

    client.add("s", notes("new"))
    client.forget("s", "gone")
    aws.settle()
    assert found(client) == ({"old", "new"}, ["index"])
    with pytest.raises(ConfigurationError, match="is lost"):
        diagnosis(aws)
    start_rebuild(aws.ports)
    aws.sweep_after(60)
    assert (client.stats("s").pending, found(client)) == (0, ({"old", "new"}, ["index"]))

    aws.opensearch.indices.delete(index=",".join(name for name in indexes(aws) if f"-v{FORMAT}-" in name))
    assert [aws.run_sweeper()["IndexNeedsRebuild"] for _ in range(3)] == [1, 1, 0]
    assert (found(client), len(indexes(aws))) == (({"old", "new"}, []), 1)


@pytest.mark.aws
def test_the_sweeper_migrates_an_older_format_and_another_number_of_shards_but_no_newer_format(aws):
    def described():
        ((name, index),) = indexes(aws).items()
        return name, (index["mappings"]["_meta"]["format"], index["settings"]["index"]["number_of_shards"])

    def set_format(number):
        aws.opensearch.indices.put_mapping(index=described()[0], body={"_meta": {"format": number}})

    client = aws.client()
    client.add("s", notes("a"))
    aws.settle()

    set_format(FORMAT - 1)
    aws.run_sweeper()
    assert described()[1] == (FORMAT, "1")
    aws.index.real = stack_index(
        aws.store, aws.clock, Settings(aws.deployment.environment | {"MEMLINE_INDEX_SHARDS": "2"})
    )
    aws.run_sweeper()
    assert (described()[1], found(client)) == ((FORMAT, "2"), ({"a"}, []))

    set_format(FORMAT + 1)
    assert "IndexNeedsRebuild" not in aws.run_sweeper()
    with pytest.raises(ConfigurationError, match="upgrade"):
        rebuild(aws)
    assert described()[1] == (FORMAT + 1, "2")


@pytest.mark.aws
def test_an_index_from_before_statements_serves_until_the_sweeper_has_replaced_it(aws):
    definition = index_definition(384, shards=1, refresh="50ms")
    del definition["mappings"]["properties"]["statements"]
    definition["mappings"]["_meta"]["format"] = 1
    alias = f"{aws.deployment.environment['MEMLINE_INDEX_PREFIX']}-384"
    aws.opensearch.indices.create(index=f"{alias}-v1", body=definition | {"aliases": {alias: {}}})
    client = aws.client()
    client.add("s", {"id": "a", "content": "Hello there. I live in Oslo."})
    aws.settle()

    before = client.recall("s", "Where do I live?")
    assert ([hit.id for hit in before.hits], before.degraded, client.stats("s").pending) == (["a"], [], 0)

    aws.run_sweeper()

    assert aws.opensearch.count(index=alias, body={"query": HAS_STATEMENTS})["count"] == 1
