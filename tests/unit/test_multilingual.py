"""The preset `multilingual`, with the real model, and how much of a text a model can read."""

import numpy as np
import pytest

import memline
from memline.adapters.embedders.caching import EmbedderSetupError
from memline.adapters.embedders.model_files import model_file
from memline.settings import Settings
from memline.wiring.embedders import build_embedder
from tests.support.recall import real_embedder
from tests.support.shorthand import ids

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FACTS = {"pet": "我养了一只小猫", "home": "Ich wohne in Lissabon", "food": "Soy alérgica a los cacahuetes"}


@pytest.fixture(scope="module")
def multilingual():
    return build_embedder("multilingual", Settings({}))


@pytest.mark.slow
def test_a_folder_finds_a_memory_by_a_question_in_another_language(tmp_path):
    questions = {
        "pet": "Какое у меня домашнее животное?",
        "home": "どの町に住んでいますか",
        "food": "What can't I eat?",
    }
    with memline.connect(tmp_path, embedder="multilingual") as client:
        client.add("s", [{"id": id, "content": text} for id, text in FACTS.items()], wait=True)

        assert [ids(client.query("s", text, mode="vector"))[0] for text in questions.values()] == list(questions)


@pytest.mark.slow
def test_the_makers_files_are_converted_from_a_folder_and_others_are_refused(multilingual, tmp_path, monkeypatch):
    expected = multilingual.embed(["一只猫"], "passage")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    (tmp_path / "model.safetensors").write_text("other weights")
    (tmp_path / "tokenizer.json").symlink_to(model_file(REPOSITORY, "tokenizer.json"))
    with pytest.raises(EmbedderSetupError, match="not the expected file"):
        build_embedder(f"multilingual:{tmp_path}", Settings({})).embed(["一只猫"], "passage")

    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "model.safetensors").symlink_to(model_file(REPOSITORY, "model.safetensors"))
    converted = build_embedder(f"multilingual:{tmp_path}", Settings({}))

    assert np.array_equal(converted.embed(["一只猫"], "passage"), expected)
    assert converted.name == multilingual.name


@pytest.mark.slow
def test_the_end_of_a_long_text_without_spaces_has_a_passage_of_its_own(multilingual):
    text = "港口那天早上很安静。" * 200 + "备用钥匙在蓝色花盆下面。"

    passages = multilingual.split(text)
    cosines = multilingual.embed(passages, "passage") @ multilingual.embed(["Where is the spare key?"], "query")[0]

    assert ("".join(passages), cosines.argmax()) == (text, len(passages) - 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "by_default"),
    [("A naïve café", 1), ("Café au lait, s'il vous plaît", 0.75), ("ฉันมีแมว", 0), ("cats 喵喵喵喵", 0.5), (" ", 1)],
)
def test_the_readable_share_leaves_out_unknown_tokens_and_part_of_a_foreign_language(multilingual, text, by_default):
    assert (real_embedder().readable_share(text), multilingual.readable_share(text)) == (by_default, 1)
