import io
import json

import boto3
import numpy as np
import pytest
from botocore.stub import Stubber
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from memline import ConfigurationError, UnavailableError
from memline.adapters.embedders.bedrock import BedrockEmbedder
from memline.adapters.embedders.caching import CachingRetryingEmbedder, EmbedderSetupError
from memline.adapters.embedders.fetch import fetch
from memline.adapters.embedders.model_files import model_file
from memline.adapters.embedders.onnx import DEFAULT_REPOSITORY
from memline.ports.embedder import EmbeddingRefusedError
from memline.settings import Settings
from memline.wiring.embedders import build_embedder
from tests.support.faults import FaultyEmbedder
from tests.support.servers import scripted_server


def build(setting, **environment):
    return build_embedder(setting, Settings(environment))


@pytest.fixture(scope="module")
def default():
    return build("default")


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = Tokenizer.from_file(str(model_file(DEFAULT_REPOSITORY, "tokenizer.json")))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def test_the_default_model_compares_meaning(default):
    query, near, far = default.embed(
        ["What pet does she have?", "I adopted a kitten", "What rent does she have?"], "passage"
    )
    animal = default.embed(["a small cat"], "query")[0]

    assert animal @ near > 0.4 > animal @ far
    assert np.linalg.norm(query) == pytest.approx(1)


def test_a_vector_does_not_depend_on_its_batch():
    alone = build("default").embed(["short"], "passage")

    assert np.array_equal(build("default").embed(["a much longer neighbour " * 30, "short"], "passage")[1:], alone)


@settings(max_examples=30)
@given(
    st.lists(
        st.sampled_from(["word ", "猫", "Done. ", "\n", "unbelievableness", "한국어", "!", " ", "𝄞", "[SEP]"]),
        min_size=1,
    ),
    st.integers(1, 300),
)
def test_passages_fit_the_model_and_cover_the_text(default, tokenizer, pieces, repeats):
    text = "x" + "".join(pieces) * repeats

    passages = default.split(text)

    assert "".join("".join(passages).split()) == "".join(text.split())
    assert max(len(tokenizer.encode(passage).ids) for passage in passages) <= 256


def test_thirty_thousand_characters_without_a_space_are_split(default, tokenizer):
    text = "我有一只黑猫叫小花他" * 3000

    for embedder, limit in ((default, 256), (build("hashing"), 512)):
        assert "".join(embedder.split(text)) == text
        assert max(len(tokenizer.encode(passage).ids) for passage in embedder.split(text)) <= limit


def test_passages_end_at_sentences(default):
    assert all(
        passage.rstrip().endswith("morning.") for passage in default.split("The harbour was quiet that morning. " * 200)
    )


def test_a_model_is_read_from_a_folder_and_a_wrong_file_is_refused(default, tmp_path):
    fetch(tmp_path)
    expected = default.embed(["text"], "passage")
    other = build(f"onnx:{tmp_path}?file=model_quantized.onnx&width=384&query_prefix=query:+")

    assert np.array_equal(build("default", MEMLINE_MODEL_DIR=str(tmp_path)).embed(["text"], "passage"), expected)
    assert np.array_equal(other.embed(["text"], "passage"), expected)
    assert np.array_equal(other.embed(["text"], "query"), default.embed(["query: text"], "query"))
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(EmbedderSetupError, match="not the expected file"):
        build("default", MEMLINE_MODEL_DIR=str(tmp_path)).embed(["text"], "passage")


@pytest.mark.parametrize(
    "setting",
    [
        "",
        "bert",
        "hashing:x",
        "onnx",
        "hashing?width=0",
        "hashing?width=4000",
        "hashing?depth=1",
        "openai:mine",
        "openai:mine?width=2&timeout=soon",
        "openai:mine?width=2&url=http://127.0.0.1:port",
        "multilingual?width=2",
        "bedrock:other",
    ],
)
def test_a_wrong_setting_is_refused(setting):
    with pytest.raises(ConfigurationError):
        build(setting)


@given(st.text(min_size=1).filter(str.strip))
def test_hashing_gives_every_text_a_direction(text):
    assert np.linalg.norm(build("hashing?width=2").embed([text], "passage")) == pytest.approx(1)


def test_calls_are_batched_and_the_cache_is_bounded():
    model, calls = FaultyEmbedder(), []
    model.batch, model.before_embed = 2, calls.append
    embedder = CachingRetryingEmbedder(model, cache_bytes=3 * 4 * 384)

    vectors = embedder.embed(["a", "b", "a", "c"], "passage")
    embedder.embed(["c", "a", "d"], "passage")
    embedder.embed(["a", "b"], "passage")

    assert calls == [["a", "b"], ["c"], ["d"], ["b"]]
    assert np.array_equal(vectors, FaultyEmbedder().embed(["a", "b", "a", "c"], "passage"))


def test_an_outage_is_retried_with_growing_pauses():
    model, pauses = FaultyEmbedder(), []
    model.down = True
    with pytest.raises(UnavailableError):
        CachingRetryingEmbedder(model, sleep=pauses.append).embed(["a"], "passage")
    assert len(pauses) == 2
    assert pauses[0] < pauses[1]

    recovering = CachingRetryingEmbedder(model, sleep=lambda _: setattr(model, "down", False))
    assert recovering.embed(["a"], "passage").shape == (1, 384)


def stubbed_bedrock(model, width, request=None, answer=None, error=None):
    client = boto3.client("bedrock-runtime")
    stubber = Stubber(client)
    if error:
        stubber.add_client_error("invoke_model", error)
    else:
        expected = {"modelId": model, "body": json.dumps(request), "contentType": "application/json"}
        stubber.add_response(
            "invoke_model", {"body": io.BytesIO(json.dumps(answer).encode()), "contentType": "x"}, expected
        )
    stubber.activate()
    return BedrockEmbedder(client, model, width)


@pytest.mark.parametrize(
    ("model", "width", "request_", "answer"),
    [
        (
            "amazon.titan-embed-text-v2:0",
            256,
            {"inputText": "a", "dimensions": 256, "normalize": True},
            {"embedding": [1] * 256},
        ),
        (
            "cohere.embed-english-v3",
            None,
            {"texts": ["a"], "input_type": "search_query", "truncate": "END"},
            {"embeddings": [[1] * 1024]},
        ),
        (
            "cohere.embed-v4:0",
            512,
            {
                "texts": ["a"],
                "input_type": "search_query",
                "truncate": "RIGHT",
                "output_dimension": 512,
                "embedding_types": ["float"],
            },
            {"embeddings": {"float": [[1] * 512]}},
        ),
    ],
)
def test_bedrock_models_get_their_own_requests(model, width, request_, answer):
    embedder = stubbed_bedrock(model, width, request_, answer)

    assert embedder.embed(["a"], "query").tolist() == [[1] * embedder.width]


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("ValidationException", EmbeddingRefusedError),
        ("AccessDeniedException", EmbedderSetupError),
        ("ThrottlingException", UnavailableError),
    ],
)
def test_bedrock_errors_say_whose_fault_they_are(code, kind):
    with pytest.raises(kind) as raised:
        stubbed_bedrock("amazon.titan-embed-text-v2:0", None, error=code).embed(["a"], "passage")

    assert raised.type is kind


def test_an_openai_compatible_server_is_retried_and_gets_only_its_own_key():
    seen = []

    def answer(path, headers, body):
        seen.append((path, headers["Authorization"], body))
        rows = [{"index": n, "embedding": [len(text), 1]} for n, text in enumerate(body["input"])]
        return (429, {}) if len(seen) == 1 else (200, {"data": rows[::-1]})

    with scripted_server(answer) as url:
        setting = f"openai:mine?width=2&url={url}/v1"
        assert build(setting, MEMLINE_EMBEDDER_API_KEY="k").embed(["a", "bbb"], "passage").tolist() == [[1, 1], [3, 1]]
        build(setting, OPENAI_API_KEY="for OpenAI only").embed(["a"], "passage")

    assert seen[1] == (
        "/v1/embeddings",
        "Bearer k",
        {"model": "mine", "encoding_format": "float", "input": ["a", "bbb"]},
    )
    assert seen[2][1] is None


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ((400, {}), EmbeddingRefusedError),
        ((200, {"data": [{"index": 0, "embedding": [0, 0]}]}), EmbeddingRefusedError),
        ((401, {}), EmbedderSetupError),
        ((200, {"data": [{"index": 0, "embedding": [1, 2, 3]}]}), EmbedderSetupError),
        ((200, []), EmbedderSetupError),
    ],
)
def test_a_bad_answer_never_becomes_a_vector(reply, kind):
    with scripted_server(lambda *_: reply) as url, pytest.raises(kind):
        build(f"openai:mine?width=2&url={url}").embed(["a"], "passage")
