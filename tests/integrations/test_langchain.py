import asyncio
import os
import threading
from pathlib import Path

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore

import memline
from infra.stack.processes import ROOT, run
from memline import ConfigurationError, ConflictError, InvalidInputError, UnavailableError
from memline.integrations.langchain import MemlineVectorStore
from tests.support.servers import serving_app
from tests.support.shorthand import ids

pytestmark = pytest.mark.backends("embedded")
on_both = pytest.mark.backends("embedded", "aws")

EMBEDDING = DeterministicFakeEmbedding(size=6)
DRINKS = ["green tea with lemon", "green tea with a lemon", "green tea ice cream", "black coffee"]


@on_both
@pytest.mark.slow
def test_langchains_own_suite_passes(backend, tmp_path):
    python = ROOT / ".tools/langchain-tests/bin/python"
    assert python.exists(), "the suite is not installed; `make test` installs it"
    options = ["-q", "--noconftest", "-c", os.devnull, "--rootdir", tmp_path, "-p", "asyncio", "--asyncio-mode=auto"]
    options += ["-o", "asyncio_default_fixture_loop_scope=function"]
    with serving_app(backend.app) as url:
        environment = os.environ | {"MEMLINE_URL": url, "MEMLINE_API_KEY": backend.key()}
        environment |= {"PYTHONPATH": str(ROOT / "layers/shared"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        environment.pop("PYTEST_ADDOPTS", None)
        suite = Path(__file__).with_name("langchain_suite.py")
        printed = run([python, "-m", "pytest", *options, "--import-mode=importlib", suite], env=environment)

    assert printed.splitlines()[-1].startswith("25 passed")


@on_both
@pytest.mark.parametrize(
    ("search_type", "options"),
    [
        ("similarity", {"k": 7}),
        ("similarity_score_threshold", {"k": 30, "score_threshold": 0.4}),
        ("mmr", {"k": 6, "fetch_k": 20, "lambda_mult": 0.6}),
    ],
)
def test_each_retriever_agrees_with_langchains_own_store(backend, client, search_type, options):
    documents = [Document(f"note {n}", id=str(n), metadata={"n": n}) for n in range(30)]
    ours = MemlineVectorStore.from_documents(documents, EMBEDDING, client=client, space="s")
    theirs = InMemoryVectorStore.from_documents(documents, EMBEDDING)
    backend.settle()

    for query in ("tea", "coffee", "cocoa"):
        expected = theirs.as_retriever(search_type=search_type.split("_")[0], search_kwargs=options).invoke(query)
        if "score_threshold" in options:
            expected = [document for document, score in theirs.similarity_search_with_score(query, 30) if score >= 0.4]
        assert 1 < len(expected) < 30
        assert ours.as_retriever(search_type=search_type, search_kwargs=options).invoke(query) == expected


def test_the_services_embedder_serves_every_kind_of_search(client):
    metadatas = [{"hot": hot} for hot in (True, True, False, True)]
    store = MemlineVectorStore.from_texts(DRINKS, metadatas=metadatas, ids=list("abcd"), client=client, space="s")
    vector = client.embed(DRINKS[0]).vector

    assert store.similarity_search_with_score(DRINKS[0], 1) == [
        (Document(DRINKS[0], id="a", metadata={"hot": True}), 1)
    ]
    assert ids(store.similarity_search_by_vector(vector, 2)) == ["a", "b"]
    assert ids(store.similarity_search(DRINKS[0], 1, filter={"hot": False})) == ["c"]
    assert ids(store.search(DRINKS[0], "similarity_score_threshold", score_threshold=0.99)) == ["a"]
    assert ids(store.max_marginal_relevance_search(DRINKS[0], 2, lambda_mult=0.2)) == ["a", "d"]
    assert ids(store.max_marginal_relevance_search_by_vector(vector, 2, lambda_mult=0.2)) == ["a", "d"]
    assert ids(MemlineVectorStore(client, "s", mode="hybrid").similarity_search("coffee", 1)) == ["d"]
    assert store.delete(filter={"hot": True})
    assert ids(client.list("s")) == ["c"]


def test_a_search_after_a_large_add_waits_until_it_covers_every_text(backend, client):
    store = MemlineVectorStore(client, "s")
    store.add_texts(["quartz lantern", *(f"note {n}" for n in range(600))])
    assert "backlog" in client.query("s", "quartz lantern", mode="vector").degraded

    with backend.workers_running():
        assert store.similarity_search("quartz lantern", 1)[0].page_content == "quartz lantern"


def test_langchains_indexing_adds_and_cleans_up(client):
    store, records = MemlineVectorStore(client, "s"), InMemoryRecordManager("s")

    for texts in (DRINKS, DRINKS[2:]):
        index(list(map(Document, texts)), records, store, cleanup="full", key_encoder="sha256")

    assert sorted(memory.content for memory in client.list("s")) == sorted(DRINKS[2:])


def test_async_calls_leave_the_event_loop_free(backend, client):
    threads = []
    backend.store.before_commit = lambda _: threads.append(threading.current_thread())

    asyncio.run(MemlineVectorStore(client, "s").aadd_texts(DRINKS))

    assert threads
    assert threading.current_thread() not in threads


def test_what_would_be_lost_or_misread_is_refused(client, memory):
    store = MemlineVectorStore.from_texts(DRINKS, client=client, space="s")
    for field, attempt in [
        ("ids", store.delete),
        ("ids", lambda: store.delete(filter={})),
        ("ids", lambda: store.add_texts(["a", "b"], ids=["a"])),
        ("metadatas", lambda: store.add_texts(["a", "b"], [{}])),
        ("texts", lambda: store.add_texts("tea")),
        ("where", lambda: store.similarity_search("tea", where={"hot": True})),
        ("filter", lambda: store.similarity_search("tea", filter=lambda document: True)),
    ]:
        with pytest.raises(InvalidInputError, match=f"^{field}: "):
            attempt()
    with pytest.raises(ConflictError, match="holds vectors of"):
        MemlineVectorStore(client, "s", DeterministicFakeEmbedding(size=client.spaces()[0].width)).add_texts(["tea"])
    with pytest.raises(ConfigurationError, match=r"memline\.connect, not"):
        MemlineVectorStore(memory, "s")
    assert client.stats("s").memories == len(DRINKS)


def test_an_outage_is_never_an_empty_or_unscored_result(backend, client):
    MemlineVectorStore.from_texts(DRINKS, client=client, space="s")
    backend.settle()
    backend.embedder.down = True

    for connection in (client, memline.Client("http://127.0.0.1:1", "ml_key", retries=0)):
        with pytest.raises(UnavailableError):
            MemlineVectorStore(connection, "s").similarity_search("green tea")
