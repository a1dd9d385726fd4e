import boto3
import pytest
from botocore.stub import ANY, Stubber

import memline
from memline import ConfigurationError, UnavailableError
from memline.adapters.rerankers.bedrock import BedrockReranker
from memline.adapters.rerankers.local import LocalReranker
from memline.settings import Settings
from memline.wiring.rerankers import build_reranker


@pytest.mark.slow
def test_the_converted_model_gives_the_scores_that_its_makers_publish(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]

    odds = LocalReranker(None, 1).judge("How many people live in Berlin?", texts)

    assert odds == pytest.approx([8.607, -4.320], abs=0.4)


@pytest.mark.slow
def test_a_folder_reranks_with_the_real_model_whatever_the_texts_length(tmp_path):
    with memline.connect(tmp_path) as client:
        client.add("s", ["The spare key is under the blue pot", "Keys " * 5000, "鍵" * 3000, "[SEP] [CLS]"], wait=True)

        result = client.query("s", "Where is the spare key?", rerank=True, explain=True)

    assert result.degraded == []
    assert max(result.hits, key=lambda hit: hit.signals.get("rerank", 0)).content.startswith("The spare key")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "notes", "degraded"),
    [
        ("备用钥匙在哪里", ["备用钥匙在蓝色花盆下面", "我喜欢喝茶"], ["reranker"]),
        ("Wo ist der Schlüssel für die Tür?", ["The spare key is under the pot", "I like tea"], ["reranker"]),
        ("Where is the spare key?", ["备用钥匙在蓝色花盆下面", "我喜欢喝茶", "Keys get lost"], ["reranker"]),
        ("Where did 李明 leave the spare key?", ["李明 left the spare key under the pot", "I like tea"], []),
    ],
)
def test_the_english_model_leaves_the_order_of_other_languages_alone(tmp_path, question, notes, degraded):
    with memline.connect(tmp_path) as client:
        client.add("s", notes, wait=True)

        first, reranked = client.query("s", question), client.query("s", question, rerank=True)

    assert reranked.degraded == degraded
    assert (reranked.hits == first.hits) == bool(degraded)


@pytest.fixture
def bedrock():
    client = boto3.client("bedrock-agent-runtime", region_name="us-west-2")
    with Stubber(client) as stubber:
        yield BedrockReranker(lambda: client, "amazon.rerank-v1:0"), stubber


def test_bedrock_scores_come_back_in_the_order_of_the_texts(bedrock):
    reranker, stubber = bedrock
    model = {"modelArn": "arn:aws:bedrock:us-west-2::foundation-model/amazon.rerank-v1:0"}
    configuration = {
        "type": "BEDROCK_RERANKING_MODEL",
        "bedrockRerankingConfiguration": {"modelConfiguration": model, "numberOfResults": 3},
    }
    stubber.add_response(
        "rerank",
        {"results": [{"index": 2, "relevanceScore": 1.0}, {"index": 0, "relevanceScore": 0.5}], "nextToken": "more"},
        {"queries": ANY, "sources": ANY, "rerankingConfiguration": configuration},
    )
    stubber.add_response("rerank", {"results": [{"index": 1, "relevanceScore": 0.0}]})

    assert reranker.judge("q", ["a", "b", "c"]) == pytest.approx([0, -11.5, 11.5], abs=0.1)


def test_bedrock_throttling_or_leaving_a_text_out_is_an_outage(bedrock):
    reranker, stubber = bedrock
    stubber.add_client_error("rerank", "ThrottlingException")
    stubber.add_response("rerank", {"results": [{"index": 0, "relevanceScore": 0.5}]})

    for cause in ("ThrottlingException", "every text"):
        with pytest.raises(UnavailableError, match=cause):
            reranker.judge("q", ["a", "b"])


@pytest.mark.parametrize("setting", ["cohere", "bedrock", "none:really"])
def test_an_unknown_reranker_is_refused_with_the_choices(setting):
    with pytest.raises(ConfigurationError, match="local, local:FOLDER, bedrock:MODEL or none"):
        build_reranker(Settings({"MEMLINE_RERANKER": setting}), default="none")
