"""Input that is within the limits works, and input that is refused is refused cheaply."""

import gc
import tracemalloc
import unicodedata
from contextlib import contextmanager
from itertools import groupby

import pytest

from memline import InvalidInputError
from memline.adapters.embedders.hashing import HashingEmbedder
from memline.domain import limits
from memline.domain.text.normal_forms import normalised
from memline.domain.text.terms import term, words
from memline.domain.text.variants import variants
from tests.support.shorthand import said

MANY = 50_000
KEYS = {f"k{number}": 0 for number in range(MANY)}
CHAT = {"model": "default", "messages": said("x")}


@contextmanager
def traced():
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


def test_a_filter_may_name_as_many_fields_as_it_may_have_conditions(backend, client):
    metadata = {f"f{number}": number for number in range(limits.FILTER_CONDITIONS)}
    filter = {f"metadata.{name}": value for name, value in metadata.items()}
    client.add("s", [{"content": "bees", "metadata": metadata}, "other bees"])
    client.threads.append("s", "t", said("Any bees?"), remember=True)
    backend.settle()

    assert [hit.content for hit in client.query("s", "bees", filter=filter).hits] == ["bees"]
    assert "bees" in client.threads.context("s", "t", 2000, recall={"filter": filter}).messages[0]["content"]


def test_a_counter_of_any_size_is_exported_and_imported(backend, client, tmp_path):
    for _ in range(3):
        client.increment("s", "n", 2**53)
    client.increment("s", "edge", limits.COUNTER)
    with pytest.raises(InvalidInputError, match="counter"):
        client.increment("s", "edge")
    other = backend.client("other")
    other.increment("s", "edge", -limits.COUNTER)

    client.export_file(tmp_path / "export.jsonl")
    other.import_file(tmp_path / "export.jsonl", overwrite=True)

    assert (other.counter("s", "n"), other.counter("s", "edge")) == (3 * 2**53, limits.COUNTER)


def test_appending_to_a_block_keeps_its_leading_newline(client):
    client.blocks.put("s", "b", "\nfirst")
    client.blocks.put("s", "empty", "")

    assert client.blocks.append("s", "b", "second").content == "\nfirst\nsecond"
    assert client.blocks.append("s", "empty", "\nfirst").content == "\nfirst"


@pytest.mark.parametrize("encoding", ["utf-16", "UTF32", "idna", "punycode", "undefined", "hex", "no\0such"])
def test_an_encoding_that_cannot_read_a_file_is_named(embedded, tmp_path, encoding):
    (path := tmp_path / "notes.jsonl").write_text('{"content": "bees é"}\n', encoding="utf-16-le")

    with pytest.raises(InvalidInputError) as refusal:
        embedded.client().import_file(path, encoding=encoding)

    assert refusal.value.code == "unreadable_text"


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("spaces/s/query", {"text": "x", **KEYS}, "k0"),
        ("spaces/s/memories", {"memories": [{"content": "x", **KEYS}]}, "memories[0].k0"),
        ("spaces/s/memories", {"memories": [{"content": "x", "vector": [None] * 3000}] * 20}, "memories[0].vector[0]"),
        ("spaces/s/memories/update", {"id": "x", "unset": [0] * MANY}, "unset[0]"),
        ("events", {"type": "query", "space": "s", "text": "x", **KEYS}, "k0"),
        ("chat/completions", CHAT | {"tools": [0] * MANY}, "tools[0]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_request_with_very_many_faults_is_refused_for_the_first(embedded, path, body, field):
    http = embedded.http()
    request = http.build_request("POST", f"/v1/{path}", json=body)
    http.post(f"/v1/{path}", json={})

    with traced() as memory:
        answer, (_, peak) = http.send(request), memory()

    assert (answer.status_code, answer.json()["field"]) == (422, field)
    assert peak < 15 * limits.MIB


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73\u0f74", "\uff9e\u0316"])
def test_no_long_run_of_combining_marks_is_ever_sorted(marks):
    text = normalised("NFKD", "a" + marks[0] * 2000 + marks[1] * 2000)

    runs = [list(run) for combines, run in groupby(text, lambda c: bool(unicodedata.combining(c))) if combines]
    assert max(map(len, runs)) <= 60


def test_a_word_under_a_pile_of_accents_is_still_that_word():
    assert words("cafe" + "\u0301" * 32_000 + "\u0316" * 32_000 + "s open") == ["cafes", "open"]


def test_no_cache_keeps_a_word():
    embedder = HashingEmbedder()
    variants("die und Katze")  # Loads the tables of function words.
    with traced() as memory:
        for number in range(10):
            word = f"{number}" + "x" * 2000
            term(word * 20)
            variants(f"die und {word}_{word}")
            embedder.embed([word], "passage")
        del word
        gc.collect()
        kept, _ = memory()

    assert kept < 20 * limits.KIB
