import numpy as np
import pytest

from memline import ConflictError, InvalidInputError, UnavailableError
from memline.ports.index import IndexPartition
from tests.support.shorthand import ids, notes, numbered

FACTS = [
    {"id": "seat", "content": "Prefers aisle seats on long flights"},
    {"id": "nuts", "content": "Is allergic to peanuts"},
    {"id": "cat", "content": "Has a cat named Biscuit", "author": "Noor"},
]


@pytest.fixture(params=["pending", "indexed"])
def maybe_index(request, backend):
    return backend.settle if request.param == "indexed" else lambda: None


@pytest.mark.parametrize("mode", ["hybrid", "vector", "keyword"])
def test_the_next_query_finds_a_write_and_indexing_changes_no_score(backend, client, mode):
    client.add("s", FACTS)

    before = client.query("s", "peanut allergic", mode=mode)
    backend.settle()
    after = client.query("s", "peanut allergic", mode=mode)

    assert (ids(before)[0], before.pending, before.degraded) == ("nuts", 3, [])
    assert (after.hits, after.pending, after.degraded) == (before.hits, 0, [])
    assert len(after.hits) == (1 if mode == "keyword" else 3)


def test_a_large_backlog_is_reported_and_still_matched_by_keyword(backend, client):
    backend.embedder.inline_budget = 4
    client.add("s", [FACTS[1], *numbered(10)])

    result = client.query("s", "peanuts")

    assert (ids(result)[0], result.hits[0].similarity, result.pending, result.degraded) == (
        "nuts",
        None,
        11,
        ["backlog"],
    )
    assert client.query("s", "peanuts", mode="keyword").degraded == []


def test_a_backlog_past_what_a_query_reads_is_counted(client):
    client.add("s", numbered(520))

    result = client.query("s", "m0519", mode="keyword")

    assert (ids(result), result.pending) == (["m0519"], 520)
    assert "backlog" in result.degraded


def test_an_unknown_space_has_no_hits(client):
    assert client.query("nowhere", "anything").model_dump() == {"hits": [], "pending": 0, "degraded": []}


def test_the_author_is_searchable(client, maybe_index):
    client.add("s", FACTS)
    maybe_index()

    assert ids(client.query("s", "noor", mode="keyword")) == ["cat"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"NEAR(a b)" AND col:val* OR -x^2 {y} [1 TO 5] \\ /re/ ~ \' ;-- \x00', "syntax"),
        ("寿司", "ja"),
        ("猫", "zh"),
        ("고양이", "ko"),
        ("แมว", "th"),
        ("МОСКВЕ", "ru"),
        ("قهوة", "ar"),
        ("किताब", "hi"),
        ("cafe STRASSE", "de"),
        ("🚲", "emoji"),
        ("to be", "hamlet"),
    ],
)
def test_text_is_text_in_any_script(client, maybe_index, text, expected):
    texts = {
        "syntax": "col val near",
        "ja": "私は寿司が大好きです",
        "zh": "我有一只黑猫叫小花",
        "ko": "나는 고양이를 키운다",
        "th": "ฉันชอบแมวมาก",
        "ru": "Я живу в Москве",
        "ar": "أحب قَهْوَة الصباح",
        "hi": "मेरी किताब मेज़ पर है",
        "de": "Das Café in der Straße",
        "emoji": "new🚲!",
        "hamlet": "To be or not to be",
    }
    client.add("s", [{"id": name, "content": content} for name, content in texts.items()])
    maybe_index()

    assert ids(client.query("s", text, mode="keyword"))[:1] == ids(client.query("s", text))[:1] == [expected]


def test_a_query_with_no_words_is_no_error(client, maybe_index):
    client.add("s", FACTS)
    maybe_index()

    assert (len(client.query("s", '*"?').hits), client.query("s", '*"?', mode="keyword").hits) == (3, [])


def test_the_best_passage_of_a_long_memory_counts(client, maybe_index):
    topic = "Zebras migrate across the Okavango in July. "
    client.add("s", [{"id": "long", "content": "The harbour was quiet that morning. " * 400 + topic * 80}, *FACTS])
    maybe_index()

    hits = client.query("s", topic, mode="vector").hits

    assert (hits[0].id, len(hits)) == ("long", 4)
    assert hits[0].similarity > 0.99


def test_similarity_is_the_cosine_and_thresholds_apply_to_it(client, maybe_index):
    vectors = {"x": [2, 0], "between": [0.6, 0.8], "y": [0, 1], "opposite": [-1, 0]}
    client.add("s", [{"id": name, "content": name, "vector": vector} for name, vector in vectors.items()])
    maybe_index()

    close = client.query("s", vector=[1, 0], min_similarity=0.5, include_vectors=True).hits

    assert [(hit.id, hit.similarity, hit.vector) for hit in close] == [("x", 1.0, [2, 0]), ("between", 0.6, [0.6, 0.8])]
    assert [hit.similarity for hit in client.query("s", vector=[1, 0]).hits] == [1.0, 0.6, 0.0, -1.0]
    assert ids(client.query("s", "y", vector=[0.6, 0.8]))[0] == "y"


def test_a_similarity_does_not_depend_on_what_else_is_stored(backend, client):
    random = np.random.default_rng(1)
    vectors, query = random.normal(size=(300, 24)), random.normal(size=24)
    memories = [{"id": str(n), "content": "x", "vector": vector} for n, vector in enumerate(vectors)]
    exact = vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)
    client.add("large", memories)
    client.add("small", [memories[n] for n in np.argsort(-exact)[:3]])
    backend.settle()

    large, small = client.query("large", vector=query).hits, client.query("small", vector=query).hits

    assert ids(large) == [str(n) for n in np.argsort(-exact)[:10]]
    assert [hit.similarity for hit in large[:3]] == [hit.similarity for hit in small]
    assert [hit.similarity for hit in large] == pytest.approx(np.sort(exact)[::-1][:10], abs=1e-5)


def test_another_tenant_changes_no_score(backend, client):
    client.add("s", FACTS)
    backend.settle()
    before = client.query("s", "allergic cat")

    backend.client("-other").add("s", [f"allergic cat {'x ' * number}" for number in range(80)])
    client.add("neighbour", ["allergic"] * 20)
    backend.settle()

    assert client.query("s", "allergic cat") == before


@pytest.mark.parametrize("width", [1, 6, 385, 3072])
def test_a_space_takes_supplied_vectors_of_any_width(backend, client, width):
    client.add("s", {"id": "m", "content": "x", "vector": [0.5] * width})
    backend.settle()

    assert [(hit.id, hit.similarity) for hit in client.query("s", vector=[3] * width).hits] == [("m", 1.0)]
    assert backend.embedder.embedded == []


def test_a_space_refuses_vectors_that_are_not_its_own(client):
    client.add("own", {"id": "m", "content": "x", "vector": [1, 0]}, embedder="my-model")
    client.add("text", "x")
    refusals = {
        r"memories\[0\].vector: has 3 numbers.*my-model.*have 2": lambda: client.add(
            "own", {"content": "x", "vector": [1, 2, 3]}
        ),
        r"memories\[0\].vector: is required": lambda: client.add("own", "no vector"),
        "vector: is required.*hashing-384": lambda: client.query("own", "text"),
        "^vector: is required": lambda: client.update("own", "m", content="changed"),
        "has 2 numbers.*hashing-384": lambda: client.query("text", vector=[1, 0]),
        "similar_to.vector: has 1": lambda: client.forget("own", similar_to=[1], min_similarity=0.5),
    }
    for message, call in refusals.items():
        with pytest.raises(InvalidInputError, match=message):
            call()
    with pytest.raises(ConflictError, match="my-model, not of other-model"):
        client.add("own", {"content": "x", "vector": [1, 0]}, embedder="other-model")

    assert ids(client.query("own", "x", mode="keyword")) == ["m"]
    assert client.stats("own").memories == 1


def test_a_mixed_first_batch_does_not_create_its_space(client):
    with pytest.raises(InvalidInputError, match=r"memories\[1\].vector"):
        client.add("s", [{"content": "x", "vector": [1, 0]}, {"content": "y", "vector": [1, 0, 0]}])

    assert client.spaces() == []


def test_the_services_own_vectors_can_be_read_and_reused(backend, client, maybe_index):
    client.add("s", FACTS)
    maybe_index()
    memories = list(client.list("s", include_vectors=True))

    client.add("copy", [m.model_dump(include={"id", "content", "vector"}) for m in memories], embedder="hashing-384")

    assert client.get("s", "nuts", include_vectors=True)[0].vector == memories[1].vector
    assert client.get("s", "nuts")[0].vector is None
    assert client.query("copy", FACTS[1]["content"], mode="vector").hits[0].similarity == 1.0


def test_an_update_can_replace_a_supplied_vector(client, maybe_index):
    client.add("s", {"id": "m", "content": "x", "vector": [1, 0]})
    maybe_index()

    client.update("s", "m", content="y", vector=[0, 1])
    client.update("s", "m", metadata={"kept": True})
    maybe_index()

    assert client.query("s", vector=[0, 1]).hits[0].similarity == 1.0


def test_mmr_trades_relevance_for_variety(client, maybe_index):
    vectors = {"best": [1, 0.1, 0], "twin": [1, 0.12, 0], "other": [1, -0.6, 0], "far": [0, 0, 1]}
    client.add("s", [{"id": name, "content": name, "vector": vector} for name, vector in vectors.items()])
    maybe_index()

    def chosen(**mmr):
        return ids(client.query("s", vector=[1, 0, 0], k=2, mmr=mmr))

    assert chosen(**{"lambda": 1}) == chosen(fetch_k=2) == ["best", "twin"]
    assert chosen(fetch_k=3) == ["best", "other"]
    assert chosen(**{"lambda": 0}) == ["best", "far"]


@pytest.mark.parametrize("mode", ["hybrid", "vector", "keyword"])
def test_a_filter_applies_before_the_top_k(backend, client, mode):
    client.add("s", [{"content": "red kettle", "metadata": {"shelf": "top"}}] * 150)
    client.add("s", {"id": "low", "content": "a kettle, among many other things", "metadata": {"shelf": "low"}})
    backend.settle()

    assert ids(client.query("s", "red kettle", k=3, mode=mode, filter={"metadata.shelf": "low"})) == ["low"]
    assert backend.index.searches == 1
    assert client.query("s", "red kettle", mode=mode, filter={"metadata.nobody": "has"}).hits == []


def test_a_filter_that_the_index_over_matches_is_refilled(backend, client):
    padding = "x" * 1100
    client.add("s", [{"content": "red kettle", "metadata": {"note": padding}}] * 130)
    client.add("s", {"id": "it", "content": "a kettle and more", "metadata": {"note": padding + "needle"}})
    backend.settle()

    result = client.query("s", "red kettle", k=2, filter={"metadata.note": {"$contains": "needle"}})

    assert (ids(result), result.degraded) == (["it"], [])


def test_a_stale_index_is_not_believed(backend, client):
    client.add("s", [{"id": str(n), "content": "x", "vector": [10 - n, n]} for n in range(8)])
    backend.settle()

    client.forget("s", ["0", "1", "2", "3", "4"])
    assert ids(client.query("s", vector=[1, 0], k=3)) == ["5", "6", "7"]
    client.add("s", {"id": "5", "content": "moved", "vector": [-1, 0]})
    assert ids(client.query("s", vector=[1, 0], k=3)) == ["6", "7", "5"]


def test_a_memory_changed_during_a_query_is_still_found(backend, client):
    client.add("s", FACTS)
    backend.settle()
    search = backend.index.search

    def search_then_update(*arguments):
        index_result = search(*arguments)
        client.update("s", "nuts", metadata={"checked": True})
        client.forget("s", "cat")
        return index_result

    backend.index.search = search_then_update

    hits = client.query("s", "peanuts").hits
    assert [(hit.id, hit.version) for hit in hits] == [("nuts", 2), ("seat", 1)]


def test_without_the_embedder_keywords_answer_and_no_hits_is_an_error(backend, client, http):
    client.add("s", FACTS)
    backend.settle()
    backend.embedder.down = True

    for mode in ("hybrid", "vector"):
        result = client.query("s", "peanuts", mode=mode)
        assert (ids(result), result.degraded) == (["nuts"], ["embedder"])
    nothing = http.post("/v1/spaces/s/query", json={"text": "groundnut"})
    assert (nothing.status_code, nothing.headers["Retry-After"], nothing.json()["degraded"]) == (503, "1", ["embedder"])


def test_without_the_index_the_store_answers_and_no_hits_is_an_error(backend, client):
    client.add("s", FACTS)
    backend.settle()
    client.add("s", notes("fresh"))
    whole = client.query("s", "peanuts")
    backend.index.down = True

    result = client.query("s", "peanuts")

    assert (result.hits, result.degraded) == (whole.hits, ["index"])
    with pytest.raises(UnavailableError, match="index"):
        client.query("s", "groundnut", mode="keyword")


def test_an_index_that_has_lost_a_space_is_not_taken_for_an_empty_one(backend, client):
    client.add("s", FACTS)
    backend.settle()

    backend.index.purge(IndexPartition(backend.scope("s").id, 384))

    result = client.query("s", "peanuts")
    assert (ids(result)[0], result.degraded) == ("nuts", ["index"])


def test_a_lone_memory_that_matches_scores_above_zero(client):
    client.add("s", "espresso machine")

    assert client.query("s", "espressos machines maker").hits[0].score > client.query("s", "expresso").hits[0].score > 0
