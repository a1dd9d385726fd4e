"""The encodings of documents and imports: which one is used, and where it is reported."""

import pytest

import memline

POLISH = "Łucja mieszka w Łodzi."


@pytest.fixture
def put(backend, client):
    def ingest(content, **options):
        event_id = client.documents.put("s", "d", content, wait=0, **options).event_id
        backend.settle()
        return memline.Ingested(**client.event(event_id).result)

    return ingest


def contents(client, space="s"):
    return [memory.content for memory in client.list(space)]


def test_a_documents_encoding_is_detected_reported_and_exported(client, put, tmp_path):
    done = put(POLISH.encode("cp1250"))
    client.export_file(tmp_path / "export.jsonl", space="s")
    client.import_file(tmp_path / "export.jsonl", space="copy")

    assert contents(client) == [POLISH]
    assert [done.encoding, *(client.documents.info(space, "d").encoding for space in ("s", "copy"))] == ["cp1250"] * 3


def test_naming_another_encoding_reads_a_document_again(client, put):
    data = POLISH.encode("cp1250")

    done = [put(data, encoding=name) for name in ("cp1252", "cp1250", "Windows-1250", None)]

    assert [each.outcome for each in done] == ["created", "replaced", "unchanged", "unchanged"]
    assert [each.encoding for each in done] == ["cp1252", "cp1250", "cp1250", "cp1250"]
    assert contents(client) == [POLISH]


@pytest.mark.parametrize("text", ["BMW is what she drives", "She drives ~{<:Ky2;S{#,~}"])
def test_text_is_never_guessed_at(client, put, text):
    event_id = client.submit("document", "queued", document="d", text=text)

    assert put(text).encoding == client.event(event_id).result["encoding"] == "utf-8"
    assert contents(client) == contents(client, "queued") == [text]


@pytest.mark.parametrize(("content", "encoding"), [(b"bytes", "klingon"), ("text", "cp1250")])
def test_an_encoding_that_cannot_apply_is_refused(client, content, encoding):
    with pytest.raises(memline.InvalidInputError) as refused:
        client.documents.put("s", "d", content, encoding=encoding)

    assert refused.value.field == "encoding"


@pytest.mark.parametrize(("saved", "named"), [("cp1250", None), ("cp1250", "cp1250"), ("utf-8-sig", "utf-8")])
def test_an_import_names_the_encoding_that_it_used(client, tmp_path, saved, named):
    (path := tmp_path / "notes.csv").write_bytes(f'"content"\n{POLISH}\n'.encode(saved))

    assert client.import_file(path, space="s", encoding=named).encoding == (named or saved)
    assert contents(client) == [POLISH]
