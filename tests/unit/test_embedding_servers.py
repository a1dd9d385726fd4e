"""Servers with OpenAI's embeddings API, scripted with the limits and the answers that their users report."""

import base64
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import memline
from memline.adapters.embedders.caching import EmbedderSetupError
from memline.adapters.embedders.hashing import HashingEmbedder
from memline.ports.embedder import EmbeddingRefusedError, OutOfTimeError, in_background
from memline.settings import Settings
from memline.wiring.embedders import build_embedder
from tests.support.servers import dripping_server, scripted_server
from tests.support.shorthand import ids, notes

TEXTS = [f"text number {n}" for n in range(60)]
LONG = " ".join(f"The harbour was quiet on morning {n}." for n in range(400)) + " The spare key is under the blue pot."


def vectors(texts, width=32):
    return HashingEmbedder(width).embed(texts, "passage")


def usual(body, width=32):
    rows = vectors(body["input"], body.get("dimensions", width)).tolist()
    return 200, {"data": [{"index": n, "embedding": row} for n, row in enumerate(rows)]}


def error(status, message):
    return status, {"error": {"message": message}}


@contextmanager
def served(answer, options="width=32", path="/v1"):
    """Yield the setting, and the bodies of the requests. Where `answer` gives nothing, the answer is the usual one."""
    seen = []

    def respond(_, __, body):
        seen.append(body)
        return answer(body) or usual(body)

    with scripted_server(respond) as url:
        yield f"openai:mine?{options}&url={url}{path}", seen


def build(setting, **environment):
    return build_embedder(setting, Settings(environment))


def sizes(seen):
    return [len(body["input"]) for body in seen]


@pytest.mark.parametrize(
    ("most", "refusal"),
    [
        (10, error(400, "Value error, batch size is invalid, it should not be larger than 10.")),
        (1, error(400, "Too many inputs. The max number of inputs is 1.")),
        (8, (413, {"error": "batch size 16 > maximum allowed batch size 8"})),
        (1, usual({"input": TEXTS[:1]})),
    ],
)
def test_a_limit_on_inputs_is_learned(most, refusal):
    with served(lambda body: len(body["input"]) > most and refusal) as (setting, seen):
        embedder = build(setting)
        assert np.array_equal(embedder.embed(TEXTS, "passage"), vectors(TEXTS))
        seen.clear()
        embedder.embed([text.upper() for text in TEXTS], "passage")

    assert most // 2 < max(sizes(seen)) <= most


def test_requests_grow_to_the_option_batch():
    with served(lambda _: None, "width=32&batch=20") as (setting, seen):
        build(setting).embed(TEXTS, "passage")

    assert sizes(seen) == [4, 16, 20, 20]


def test_one_refused_text_is_not_taken_for_a_limit_and_is_never_quoted():
    with served(lambda body: "odd secret" in body["input"] and error(400, "cannot embed odd secret")) as (
        setting,
        seen,
    ):
        embedder = build(setting)
        with pytest.raises(EmbeddingRefusedError) as raised:
            embedder.embed(["a", "odd secret", "b"], "passage")
        embedder.embed(TEXTS, "passage")

    assert ("secret" in str(raised.value), max(sizes(seen)) > 16) == (False, True)


@pytest.mark.parametrize(
    "refusal",
    [
        (400, {"object": "error", "message": "This model's maximum context length is 128 tokens."}),
        (400, {"error": "the input length exceeds the context length"}),
        error(500, "input is too large to process. increase the physical batch size"),
        (413, {"error": "Input validation error: `inputs` must have less than 128 tokens. Given: 300"}),
    ],
)
def test_a_passage_that_is_too_long_for_the_model_is_embedded_in_pieces(refusal):
    text = "green tea " * 20 + "red bicycle " * 20
    with served(lambda body: max(map(len, body["input"])) > 150 and refusal) as (setting, _):
        short, long = build(setting).embed(["short", text], "passage")

    assert np.array_equal(short, vectors(["short"])[0])
    assert long @ vectors([text])[0] > 0.95


def test_dimensions_is_sent_only_to_a_model_that_is_wider_than_wanted():
    with served(lambda body: usual(body, 4096), "width=1024") as (setting, seen):
        embedder = build(setting)
        assert [embedder.embed([text], "query").shape for text in "ab"] == [(1, 1024)] * 2
    assert [body.get("dimensions") for body in seen] == [None, 1024, 1024]

    with served(lambda body: "dimensions" in body and error(400, "does not support matryoshka")) as (setting, _):
        assert build(setting).embed(["a"], "query").shape == (1, 32)


@pytest.mark.parametrize(
    "answer",
    [
        lambda body: "dimensions" in body and error(400, "Model does not support matryoshka representation"),
        lambda body: usual({"input": body["input"]}),
    ],
)
def test_a_server_that_cannot_shorten_says_how_wide_it_is(answer):
    with served(answer, "width=16") as (setting, _), pytest.raises(EmbedderSetupError, match="vectors of 32 numbers"):
        build(setting).embed(["a"], "passage")


@pytest.mark.parametrize(
    "reshape",
    [
        lambda rows: [{name: value for name, value in row.items() if value} for row in rows[::-1]],
        lambda rows: [row | {"index": None} for row in rows],
        lambda rows: [row | {"embedding": base64.b64encode(np.float32(row["embedding"])).decode()} for row in rows],
    ],
    ids=["no index of 0", "no index", "base64"],
)
def test_each_form_of_answer_gives_the_same_vectors(reshape):
    with served(lambda body: (200, {"data": reshape(usual(body)[1]["data"])})) as (setting, _):
        assert np.array_equal(build(setting).embed(TEXTS[:3], "passage"), vectors(TEXTS[:3]))


@pytest.mark.parametrize("suffix", ["", "/", "/embeddings"])
def test_an_azure_deployment_gets_its_version_and_its_own_header(suffix):
    seen, path = [], "/openai/deployments/mine"

    def answer(path, headers, body):
        seen.append((path, headers["api-key"], headers["Authorization"]))
        return usual(body)

    with scripted_server(answer) as url:
        setting = f"openai:mine?width=32&url={url}{path}{suffix}?api-version=2024-10-21"
        build(setting, MEMLINE_EMBEDDER_API_KEY="k").embed(["a"], "query")

    assert seen == [(f"{path}/embeddings?api-version=2024-10-21", "k", None)]


def test_a_wrong_key_that_comes_as_status_400_is_not_the_texts_fault():
    refusal = (400, [{"error": {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"}}])
    with served(lambda _: refusal) as (setting, _), pytest.raises(EmbedderSetupError, match="API key not valid"):
        build(setting).embed(TEXTS, "passage")


def test_a_text_on_which_the_model_fails_is_refused_at_once():
    refusal = error(500, "failed to encode response: json: unsupported value: NaN")
    with served(lambda body: "odd" in body["input"] and refusal) as (setting, _), pytest.raises(EmbeddingRefusedError):
        build(setting).embed(["odd"], "passage")


def test_a_server_that_asks_for_a_pause_is_not_called_during_it():
    with dripping_server(b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 30\r\nContent-Length: 0") as url:
        embedder = build(f"openai:mine?width=32&url={url}")
        with pytest.raises(memline.UnavailableError, match="has asked for a pause"):
            embedder.embed(["a"], "passage")


def test_background_work_that_must_stop_goes_on_where_it_was():
    with served(lambda _: None, "width=32&batch=4") as (setting, seen):
        embedder = build(setting)
        for _ in range(2):
            with in_background(lambda: True), pytest.raises(OutOfTimeError):
                embedder.embed(TEXTS[:12], "passage")
        with in_background(lambda: True):
            assert np.array_equal(embedder.embed(TEXTS[:12], "passage"), vectors(TEXTS[:12]))

    assert sizes(seen) == [4, 4, 4]


def test_a_slow_server_gets_smaller_requests():
    with served(lambda body: time.sleep(0.1 * len(body["input"])), "width=32&timeout=1") as (setting, seen):
        embedder = build(setting)
        with in_background(lambda: False):
            embedder.embed(TEXTS[:2], "passage")
            embedder.embed(TEXTS[2:5], "passage")

    assert sizes(seen) == [2, 1, 1, 1]


def test_a_long_memory_is_embedded_by_a_server_that_takes_ten_inputs(tmp_path):
    with (
        served(lambda body: len(body["input"]) > 10 and error(400, "at most 10"), "width=32") as (setting, _),
        memline.connect(tmp_path, embedder=setting) as client,
    ):
        added = client.add("s", [{"id": "long", "content": LONG * 3}, *notes("a")], wait=True)

        assert (added.indexed, client.stats("s").failed) == (True, 0)


def test_the_indexer_waits_for_a_server_that_a_query_gives_up_on(tmp_path):
    free = threading.Event()

    def answer(body):
        if "a note about slow" in body["input"]:
            free.wait()

    with (
        served(answer, "width=32&query_timeout=1") as (setting, seen),
        memline.connect(tmp_path, embedder=setting) as client,
    ):
        client.add("s", notes("slow"))
        try:
            meanwhile = client.query("s", "slow")
        finally:
            free.set()
        client.add("s", notes("later"), wait=True)

        assert (ids(meanwhile), meanwhile.degraded) == (["slow"], ["backlog"])
        assert [body["input"] for body in seen].count(["a note about slow"]) <= 2
        assert client.query("s", "a note about slow", mode="vector").hits[0].similarity == pytest.approx(1)
