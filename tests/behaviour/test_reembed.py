"""Changing the embedder in place, while queries and writes go on."""

import io
from dataclasses import replace

import numpy as np
import pytest

import memline
from memline.api.app import create_app
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.local.transport import InProcessTransport
from memline.service.deployment import announce_embedder, pinned_embedder
from memline.service.dispatch.sweep import sweep
from memline.service.indexing.rebuild import continue_rebuild, start_rebuild
from memline.service.indexing.reembedding import advance_reembedding, change_embedder, current_reembedding
from memline.service.storage.spaces import every_space, find_space, partitions_by_epoch
from memline.service.upkeep.diagnosis import check_index, check_vectors
from memline.settings import Settings
from memline.wiring.aws import aws_ports
from tests.support.faults import FaultyEmbedder
from tests.support.recall import facts
from tests.support.shorthand import ids, notes, said


class OtherEmbedder(FaultyEmbedder):
    """Its vectors point the opposite way, so one of the first embedder's cannot pass for one of its own."""

    def __init__(self, width):
        super().__init__(width)
        self.name = f"other-{width}"

    def embed(self, passages, purpose):
        return -super().embed(passages, purpose)


widths = pytest.mark.parametrize("width", [384, 64])


def change(backend, width=64):
    backend.plug(embedder=(embedder := OtherEmbedder(width)))
    change_embedder(backend.store, embedder, embedder.name)
    return embedder


def one_round(backend):
    assert advance_reembedding(backend.ports)
    sweep(backend.ports)


def finish(backend):
    while current_reembedding(backend.store):
        backend.clock.advance(10)
        sweep(backend.ports)
        advance_reembedding(backend.ports)
    sweep(backend.ports)


def entries_by_epoch(backend, space):
    nothing = ParsedQuery(np.empty(0, np.uint64), None)
    if hasattr(backend, "opensearch"):
        backend.indexed(space.scope)  # Refreshes.
    found = (backend.index.search(part, nothing, None, 1) for part in partitions_by_epoch(space.scope, space.widths))
    return [result.statistics.memories if result else 0 for result in found]


def entries(backend, name="s"):
    return entries_by_epoch(backend, find_space(backend.store, backend.tenant, name))


def assert_whole(client, space="s"):
    """Each memory is found by its own text, with the cosine that only the query's embedder gives."""
    for memory in list(client.list(space))[:: max(client.stats(space).memories // 8, 1)]:
        result = client.query(space, memory.content, mode="vector", k=1)
        assert (result.degraded, result.pending, result.hits[0].similarity) == ([], 0, pytest.approx(1, abs=1e-4))


def stale_client(backend, ports):
    return memline.Client("http://test", backend.key(), transport=InProcessTransport(create_app(ports)), retries=0)


@widths
def test_memories_messages_chunks_and_statements_are_embedded_again_and_supplied_spaces_are_not(backend, client, width):
    client.add("s", [{"id": "home", "content": "Hello there. I live in Oslo."}, *notes("a")])
    client.add("s", {"id": "given", "content": "Red kettle", "vector": client.embed("something else").vector})
    client.threads.append("s", "t", said("The ferry leaves at noon"), remember=True)
    client.documents.put("s", "d", "The boiler is in the cellar.", wait=0)
    client.add("own", {"id": "v", "content": "x", "vector": [1, 0]})
    backend.settle()
    assert client.stats("s").memories == 5

    embedder = change(backend, width)
    finish(backend)

    assert_whole(client)
    assert "I live in Oslo." in embedder.embedded
    assert (facts(client), client.profile("s").degraded) == (["I live in Oslo."], [])
    assert ids(client.recall("s", "Where do I live?"))[0] == "home"
    assert [(space.embedder, space.width) for space in client.spaces()] == [("supplied", 2), (embedder.name, width)]
    assert (ids(client.query("own", vector=[1, 0])), entries(backend)) == (["v"], [0, 5])
    assert "as many" in check_index(backend.store, backend.index, list(every_space(backend.store)))


@widths
def test_at_every_stage_reads_answer_by_keyword_and_say_so(backend, client, width):
    client.add("s", [{"id": "home", "content": "Hello there. I live in Oslo."}, *notes("a", "b")])
    client.add("t", {"id": "trip", "content": "Oslo has a ferry"})
    backend.settle()

    def assert_answers():
        for options in ({}, {"mode": "vector"}, {"mmr": {"fetch_k": 10}}, {"neighbours": 1}):
            result = client.query("s", "Oslo", other_spaces=["t"], **options)
            assert ({(hit.id, hit.similarity) for hit in result.hits}, result.degraded) == (
                {("home", None), ("trip", None)},
                ["reembedding"],
            )
        assert client.query("s", "Oslo", mode="keyword").degraded == []
        assert client.query("s", "unheard").degraded == ["reembedding"]
        recalled = client.recall("s", "Do I live in Oslo?")
        assert (ids(recalled), recalled.degraded) == (["home"], ["reembedding"])
        assert (facts(client), client.profile("s").degraded) == (["I live in Oslo."], ["reembedding"])
        assert client.add("s", "Hello there. I live in Oslo.", skip_similar=0.95).ids == ["home"]
        for options in ({"vector": [1.0] * width}, {"text": "Oslo", "min_similarity": 0.1}):
            with pytest.raises(memline.UnavailableError, match="is being embedded again"):
                client.query("s", **options)

    change(backend, width)
    assert_answers()
    assert advance_reembedding(backend.ports)
    assert_answers()
    assert not advance_reembedding(backend.ports)
    sweep(backend.ports)
    assert_answers()
    assert "keywords answer in" in check_vectors(backend.store, list(every_space(backend.store)))


@widths
def test_writes_on_both_sides_of_the_progress_are_neither_lost_nor_revived(backend, client, width):
    for start in (0, 100, 200):
        client.add("s", notes(*map(str, range(start, start + 75))))
    client.add("waits", notes("w"))
    backend.settle()
    embedder = change(backend, width)
    one_round(backend)

    client.forget("s", ["0", "274"])
    client.update("s", "1", content="quartz")
    client.update("s", "273", content="granite")
    client.add("s", notes("new"))
    client.add(
        "waits", {"id": "given", "content": "mine", "vector": client.embed("mine").vector}, embedder=embedder.name
    )
    client.add("a-fresh", notes("f"))
    sweep(backend.ports)
    assert (set(ids(client.query("s", "quartz granite"))), entries(backend)) == ({"1", "273"}, [224, 201])
    assert client.query("a-fresh", "note").degraded == []
    finish(backend)

    assert (entries(backend), entries(backend, "waits")) == ([0, 224], [0, 2])
    assert [ids(client.query("s", word, mode="vector", k=1)) for word in ("quartz", "granite")] == [["1"], ["273"]]
    assert embedder.embedded.count("a note about 2") == embedder.embedded.count("a note about 272") == 1
    for space in ("s", "waits", "a-fresh"):
        assert_whole(client, space)


def test_a_forget_by_similarity_compares_only_the_new_embedders_vectors(backend, client):
    client.add("s", [{"id": "tea", "content": "green tea"}, {"id": "rent", "content": "rent is due"}])
    backend.settle()
    change(backend, 384)

    client.forget("s", similar_to="green tea", min_similarity=0.9)

    assert [memory.id for memory in client.list("s")] == ["rent"]


def test_an_erase_meanwhile_empties_every_partition_and_the_name_can_be_used_again(backend, client):
    client.add("s", notes("a", "b"))
    backend.settle()
    change(backend)
    one_round(backend)
    erased = find_space(backend.store, backend.tenant, "s")
    assert entries_by_epoch(backend, erased) == [2, 2]

    client.erase("s")
    client.add("s", notes("c"))
    backend.settle()
    finish(backend)

    assert (entries_by_epoch(backend, erased), entries(backend)) == ([0, 0], [1])
    assert_whole(client)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("commit", range(1, 7))
@pytest.mark.backends("embedded")
def test_a_crash_at_any_commit_loses_nothing(backend, client, commit, after):
    client.add("s", notes("a", "b"))
    backend.settle()
    change(backend)
    crashes = []

    def crash(writes):
        crashes.append(writes)
        if len(crashes) == commit:
            raise KeyboardInterrupt

    setattr(backend.store, "after_commit" if after else "before_commit", crash)
    with pytest.raises(KeyboardInterrupt):
        finish(backend)
    finish(backend)

    assert entries(backend) == [0, 2]
    assert_whole(client)


@widths
def test_an_indexer_that_a_whole_change_overtakes_leaves_nothing_of_the_old_embedder(backend, client, width):
    client.add("s", notes("slow"))
    old_ports = replace(backend.ports)

    def overtake():
        change(backend, width)
        finish(backend)

    backend.index.before_apply = overtake
    sweep(old_ports)

    assert entries(backend) == [0, 1]
    assert_whole(client)


def test_a_second_change_takes_over_from_an_unfinished_one(backend, client):
    client.add("s", notes("a", "b"))
    backend.settle()
    change(backend, 384)
    one_round(backend)
    client.forget("s", "a")

    change(backend, 64)
    one_round(backend)
    assert entries(backend) == [1, 1, 1]
    finish(backend)

    assert entries(backend) == [0, 0, 1]
    assert_whole(client)


@pytest.mark.own_indexes
def test_a_rebuild_of_the_index_meanwhile_keeps_every_memory_searchable(backend, client):
    client.add("s", notes("a", "b"))
    backend.settle()
    change(backend)
    assert advance_reembedding(backend.ports)

    start_rebuild(backend.ports)
    assert continue_rebuild(backend.ports)

    assert entries(backend) == [2, 0]
    finish(backend)
    assert_whole(client)


def test_an_outage_holds_the_change_up_and_a_refusal_does_not(backend, client):
    client.add("s", notes("odd", "even"))
    backend.settle()
    embedder = change(backend)
    embedder.down = True
    one_round(backend)
    assert not advance_reembedding(backend.ports)

    embedder.down, embedder.refuses = False, "odd"
    finish(backend)

    assert (client.stats("s").failed, set(ids(client.query("s", "note")))) == (1, {"odd", "even"})


def test_an_embedder_that_does_not_work_changes_nothing(backend):
    broken = OtherEmbedder(64)
    broken.down = True

    with pytest.raises(memline.ConfigurationError, match="other-64 does not work"):
        change_embedder(backend.store, broken, "other")

    assert (pinned_embedder(backend.store).name, current_reembedding(backend.store)) == ("hashing-384", None)


def test_a_process_with_the_old_embedder_says_so_and_leaves_its_writes_to_another(backend, client):
    client.add("s", notes("a"))
    backend.settle()
    old_ports = replace(backend.ports)
    stale = stale_client(backend, old_ports)
    change(backend, 384)
    finish(backend)

    stale.add("s", notes("b"))
    stale.add("late", notes("c"))
    sweep(old_ports)
    result = stale.query("s", "note")
    assert (set(ids(result)), result.degraded, result.pending) == ({"a", "b"}, ["embedder"], 1)
    with pytest.raises(memline.UnavailableError, match="changed to other-384, and this process still has hashing-384"):
        stale.query("s", "unheard")

    backend.clock.advance(10)
    sweep(backend.ports)
    finish(backend)
    assert_whole(client)
    assert_whole(client, "late")


def test_a_space_made_during_a_change_that_was_called_off_gets_the_datas_embedder(backend, client):
    early = replace(backend.ports, embedder=OtherEmbedder(64))
    announce_embedder(backend.store, early.embedder, "other")
    stale_client(backend, early).add("s", notes("a"))
    sweep(early)
    with pytest.raises(memline.ConfigurationError, match="/s are another embedder's; run `memline reembed`"):
        check_vectors(backend.store, list(every_space(backend.store)))

    change_embedder(backend.store, backend.ports.embedder, "hashing")
    finish(backend)

    assert_whole(client)


def test_an_export_that_a_change_overtakes_has_no_vector_under_the_wrong_name(backend, client):
    client.add("s", notes("a"))
    client.threads.append("s", "t", said("one"), remember=True)
    backend.settle()

    class Overtaken(io.BytesIO):
        def write(self, line):
            if b'"kind":"space"' in line:
                change(backend, 384)
                finish(backend)
            return super().write(line)

    client.export_file(overtaken := Overtaken(), vectors=True)
    client.export_file(later := io.BytesIO(), vectors=True)

    assert (b"hashing-384" in overtaken.getvalue(), overtaken.getvalue().count(b"embedding_base64")) == (True, 0)
    assert (b"other-384" in later.getvalue(), later.getvalue().count(b"embedding_base64")) == (True, 2)


def test_an_export_of_the_old_embedder_is_embedded_again_by_an_import_meanwhile(backend, client, tmp_path):
    client.add("s", notes("a", "b"))
    backend.settle()
    client.export_file(tmp_path / "export.jsonl", vectors=True)
    client.forget("s", "a")
    change(backend, 384)

    client.import_file(tmp_path / "export.jsonl", overwrite=True)
    finish(backend)

    assert entries(backend) == [0, 2]
    assert_whole(client)


@pytest.mark.aws
def test_a_stack_changes_once_its_sweeper_runs_with_the_announced_embedder(aws):
    client, new = aws.client(), OtherEmbedder(64)
    client.add("s", notes("a"))
    aws.settle()
    settings = Settings(aws.deployment.environment)
    announce_embedder(aws.store, new, "other")
    aws.run_sweeper()
    assert_whole(client)

    aws.plug(embedder=aws_ports(settings, new).embedder)
    new.down = True
    aws.run_sweeper()
    assert (pinned_embedder(aws.store).name, client.query("s", "note").degraded) == ("hashing-384", ["reembedding"])
    new.down = False
    for _ in range(3):
        aws.run_sweeper(timeout=1)
        aws.settle()

    assert_whole(client)
    assert (current_reembedding(aws.store), aws_ports(settings).embedder.name) == (None, "hashing-384")
