"""What the ranking takes from the real embedding model: its words, its statements, and what it cannot read."""

import pytest

from memline import InvalidInputError
from memline.service.indexing.rebuild import continue_rebuild, start_rebuild
from memline.service.storage.keys import Prefix
from memline.service.storage.spaces import find_space
from memline.service.storage.vectors import load_embedded, put_vectors
from tests.support.recall import real_embedder, small_talk
from tests.support.shorthand import ids

ERRANDS = {
    "car": "On Friday I paid the rent, called the plumber, took the automobile to the garage and bought stamps.",
    "other": "On Friday I paid the rent, called the plumber, took the parcel to the office and bought stamps.",
}


@pytest.fixture
def backend(backend):
    backend.plug(embedder=real_embedder())
    return backend


def add_all(client, texts_by_id, **fields):
    client.add("s", [{"id": id, "content": text, **fields} for id, text in texts_by_id.items()])


def explained(client, text):
    return {hit.id: hit.signals for hit in client.query("s", text, explain=True).hits}


def test_a_word_of_the_same_meaning_counts_before_and_after_indexing(backend, client):
    add_all(client, ERRANDS)
    pending = explained(client, "Where is the car?")
    backend.settle()

    assert list(pending) == ["car", "other"]
    assert pending["car"]["word_match"] > 0 > pending["other"]["word_match"]
    assert explained(client, "Where is the car?") == pending


def test_vectors_of_an_earlier_release_answer_and_get_their_words_from_a_rebuild(backend, client):
    add_all(client, ERRANDS)
    backend.settle()
    whole, ports = explained(client, "Where is the car?"), backend.ports
    space = find_space(ports.store, backend.tenant, "s")
    for item in load_embedded(ports.store, space, map(space.scope.ref, ERRANDS)):
        ports.store.commit([put_vectors(space, item.record, item.vectors, item.saved)])
    backend.index.down = True
    assert "word_match" not in explained(client, "Where is the car?")["car"]
    backend.index.down = False

    start_rebuild(ports)
    continue_rebuild(ports)

    assert explained(client, "Where is the car?") == whole
    assert all(item.word_vectors for item in load_embedded(ports.store, space, map(space.scope.ref, ERRANDS)))
    assert ports.store.count(space.scope.partition(Prefix.OUTBOX)) == 0


def test_an_export_with_vectors_carries_the_words_and_damaged_ones_are_refused(backend, client, tmp_path):
    add_all(client, ERRANDS)
    backend.settle()
    client.export_file(path := tmp_path / "export.jsonl", space="s", vectors=True)
    (damaged := tmp_path / "damaged.jsonl").write_text(
        path.read_text().replace('"word_vectors_base64":"', '"word_vectors_base64":"AAAA')
    )

    client.import_file(path, space="copy")

    store = backend.ports.store
    saved = [
        [item.word_vectors for item in load_embedded(store, space, map(space.scope.ref, ERRANDS))]
        for space in (find_space(store, backend.tenant, name) for name in ("s", "copy"))
    ]
    assert (all(saved[0]), saved[1]) == (True, saved[0])
    with pytest.raises(InvalidInputError, match="word_vectors_base64"):
        client.import_file(damaged, space="other")


def test_a_standing_need_is_found_by_a_request_in_other_words(backend, client):
    client.add("s", [*small_talk(60), {"id": "diet", "content": "By the way, I'm vegetarian."}])
    backend.settle()

    hits = client.query("s", "Suggest a dinner place", k=3, explain=True).hits

    assert next(hit for hit in hits if hit.id == "diet").signals["standing_need"] > 0


def test_a_standing_need_does_not_outrank_what_was_asked_for(client):
    add_all(client, {"place": "Luigi's on Main Street is a good place for dinner.", "diet": "I'm vegetarian."})

    assert ids(client.query("s", "Suggest a dinner place")) == ["place", "diet"]


def test_notes_that_were_filed_with_the_best_one_do_not_overtake_the_second_best(client):
    client.add("s", [{"content": text, "occurred_at": "2024-06-02"} for text in ("I'm vegetarian.", *small_talk(30))])
    client.add("s", {"content": "I'm allergic to peanuts.", "occurred_at": "2024-08-02"})

    hits = client.query("s", "What can't I eat?", k=2).hits

    assert {hit.content for hit in hits} == {"I'm vegetarian.", "I'm allergic to peanuts."}


@pytest.mark.parametrize("short", ["I see.", "I think so.", "I'm back!", "My bad."])
def test_a_short_first_person_turn_does_not_win_on_role(client, short):
    turns = [("user", short), ("assistant", "The warranty on that boiler runs until March 2027."), ("user", "Thanks")]
    client.add("s", [{"id": text, "content": text, "role": role, "thread_id": "t"} for role, text in turns])

    assert ids(client.query("s", "How long is my heater covered?", k=1)) == [turns[1][1]]


def test_a_language_that_the_model_cannot_read_is_found_by_keyword_and_gets_a_hint(client):
    add_all(client, {"pet": "我养了一只小猫", "home": "我住在上海", "food": "我对花生过敏"})

    result, recalled = client.query("s", "我对什么过敏"), client.recall("s", "我对什么过敏")

    assert (ids(result)[0], result.degraded) == ("food", [])
    assert "multilingual" in result.hint
    assert ("花生" in recalled.prompt, recalled.hint) == (True, result.hint)


def test_a_language_that_the_model_reads_in_part_is_recalled_without_a_shared_word(client):
    client.add("s", ["Conduzco un Toyota rojo", "Me encanta el jazz", "Vivo en Sevilla"])

    assert "jazz" in client.recall("s", "¿Qué música me gusta?").prompt


@pytest.mark.parametrize("text", ["Where is the café in Zürich?", "party 🎉🎉🎉", "order 4471"])
def test_english_gets_no_hint(client, text):
    add_all(client, ERRANDS)

    assert client.query("s", text).hint is None
