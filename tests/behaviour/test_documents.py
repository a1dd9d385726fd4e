"""Documents: citations, replacing, deleting, and what becomes of a file that fails."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

import memline
from memline.domain import limits
from memline.service.storage.keys import Prefix
from tests.support.documents import paragraphs, pdf
from tests.support.shorthand import moment

SMALL = {"chunk_size": 100, "chunk_overlap": 0}


@pytest.fixture
def put(backend, client):
    def ingest(name, content, **options):
        event_id = client.documents.put("s", name, content, wait=0, **options).event_id
        backend.settle()
        status = client.event(event_id)
        return status.result or status.error

    return ingest


def subjects(client):
    return [memory.content.split()[5].strip(",") for memory in client.list("s")]


def test_a_hit_cites_its_page_or_heading_and_the_prompt_numbers_the_sources(client, put):
    book, notes = (
        pdf("Bees eat nectar.", "", "Otters eat crabs."),
        "# Otters\n\nThey sleep.\n\n## Food\n\nThey eat fish.",
    )
    done = put("book", book, filename="book.pdf", metadata={"shelf": 3})
    put("notes", notes, format="markdown")
    client.add("s", "Noor likes crabs")

    found = client.query("s", "otters eat crabs", k=2, filter={"document": {"$exists": True}}, budget_tokens=300)
    food = client.query("s", "eat fish", k=1, filter={"document": "notes"}).hits[0]

    assert done == {"outcome": "created", "version": 1, "chunks": 2, "pages": 3, "pages_without_text": 1}
    best = found.hits[0]
    assert best.citation == memline.Citation(document="book", filename="book.pdf", page=3, start=18, end=35)
    assert best.metadata == {"shelf": 3}
    assert '[1] document "book.pdf" page 3: "Otters eat crabs."\n[2] document "' in found.prompt
    assert (food.citation.heading, notes[food.citation.start : food.citation.end]) == ("Otters > Food", food.content)
    assert [(d.name, d.status, d.format) for d in client.documents.list("s")] == [
        ("book", "ready", "pdf"),
        ("notes", "ready", "markdown"),
    ]
    assert client.documents.get("s", "book") == book
    with pytest.raises(memline.InvalidInputError, match="ingest the changed document"):
        client.update("s", best.id, content="Otters eat cake.")


def test_a_new_version_shows_all_at_once_even_if_its_worker_fails_midway(backend, client, put):
    put("d", paragraphs("walrus", 9), **SMALL)
    client.documents.put("s", "d", paragraphs("heron", 45), wait=0, **SMALL)
    seen = set()
    backend.store.fail_commit(2, touching=f"{Prefix.MEMORY}|")
    backend.store.after_commit = lambda _: seen.add(tuple(subjects(client)))

    assert client.documents.info("s", "d").status == "queued"
    while backend.step_documents():
        pass
    backend.store.after_commit = None
    backend.settle()

    assert seen == {("walrus",) * 9, ("heron",) * 45}
    assert (client.stats("s").memories, backend.indexed(backend.scope("s"))) == (45, 45)
    assert client.documents.info("s", "d").version == 2


def test_an_unchanged_file_is_not_stored_read_or_embedded_again(backend, client, put):
    put("d", "The same text.")
    before, written = len(backend.embedder.embedded), []
    backend.store.after_commit = written.extend

    done = client.documents.put("s", "d", "The same text.", wait=0)
    backend.settle()

    assert (done.outcome, done.version, len(backend.embedder.embedded)) == ("unchanged", 1, before)
    assert {write.key.partition[0] for write in written} == {Prefix.HEAD, Prefix.EVENT, Prefix.REQUEST}
    assert put("d", "The same text.", metadata={"new": True})["outcome"] == "replaced"


def test_a_file_that_cannot_be_read_leaves_the_old_version_and_says_why(backend, client, put):
    put("d", paragraphs("walrus", 1))

    with backend.workers_running(), pytest.raises(memline.InvalidInputError, match="probably a scan"):
        client.documents.put("s", "d", pdf(""))

    info = client.documents.info("s", "d")
    assert (info.status, info.error["code"], info.version, subjects(client)) == ("failed", "no_text", 1, ["walrus"])
    assert put("d", paragraphs("walrus", 1))["outcome"] == "unchanged"
    assert client.documents.info("s", "d").status == "ready"


def test_a_file_larger_than_a_request_goes_in_parts(backend, client, put):
    large = b"<html><p>Herons wade.</p><!--" + b"x" * limits.REQUEST_BYTES + b"-->"

    assert put("d", large)["chunks"] == 1
    assert client.documents.get("s", "d") == large
    assert client.documents.put("s", "d", large, wait=0).outcome == "unchanged"
    with pytest.raises(memline.InvalidInputError, match="52,428,800 bytes"):
        client.documents.put("s", "d", bytes(limits.DOCUMENT_BYTES + 1))


@pytest.mark.parametrize("how", ["delete", "erase"])
def test_nothing_remains_of_a_document_or_of_one_that_was_still_queued(backend, client, put, how):
    text = paragraphs("quartz5531", 25) + " " * 40_000
    put("d", text, filename="quartz5531.txt", **SMALL)
    waiting = client.documents.put("s", "e", text, wait=0).event_id
    assert b"quartz5531" in backend.everything_stored()

    if how == "erase":
        receipt = client.erase("s").event_id
    else:
        assert [client.documents.delete("s", name) for name in "def"] == [True, True, False]
    assert (client.query("s", "quartz5531").hits, subjects(client), client.documents.list("s")) == ([], [], [])
    backend.settle()
    backend.sweep_after(10)
    backend.store.tidy(backend.clock.now())

    assert b"quartz5531" not in backend.everything_stored()
    assert (backend.indexed(backend.scope("s")), client.event(waiting).result["outcome"]) == (0, "stale")
    assert how == "delete" or client.event(receipt).result["documents"] == 2


def test_an_erase_during_the_parsing_leaves_no_chunk(backend, client):
    client.documents.put("s", "d", paragraphs("quartz5531", 45), wait=0, **SMALL)

    def erase():
        client.erase("s")
        backend.run_events()
        backend.step_upkeep()

    def before_the_first_chunks(writes):
        if any(write.key.partition.startswith(f"{Prefix.MEMORY}|") for write in writes):
            backend.store.before_commit = None
            with ThreadPoolExecutor() as elsewhere:  # Or its requests would be held against the parser's role.
                elsewhere.submit(erase).result()

    backend.store.before_commit = before_the_first_chunks
    backend.settle()
    backend.sweep_after(10)

    assert b"quartz5531" not in backend.everything_stored()


def test_an_event_ingests_a_document_unless_a_later_delete_stands(backend, client):
    content = base64.b64encode(pdf("Herons wade.")).decode()
    before = moment(backend)
    client.documents.delete("s", "gone")
    for _ in range(2):
        backend.send({"type": "document", "event_id": "one", "document": "d", "content_base64": content})
    late = client.submit("document", "s", document="gone", text="Too late.", sent_at=before)
    backend.settle()

    assert (client.event("one").result["pages"], client.event(late).result["outcome"]) == (1, "stale")
    assert [(d.name, d.version) for d in client.documents.list("s")] == [("d", 1)]


def test_the_sweeper_starts_a_job_whose_message_was_lost(backend, client):
    backend.queue.down = True
    event_id = client.documents.put("s", "d", "Herons wade.", wait=0).event_id
    backend.queue.down = False

    backend.sweep_after(130)

    assert client.event(event_id).result["outcome"] == "created"


def test_the_route_takes_text_and_refuses_what_is_wrong(backend, http):
    path = "/v1/spaces/s/documents/d"
    wrong = [
        {},
        {"text": ""},
        {"content_base64": "?"},
        {"text": "a", "chunk_overlap": 501},
        {"url": "http://127.0.0.1"},
    ]

    assert {http.put(path, json=body).status_code for body in wrong} == {422}
    assert http.get(path).status_code == 404
    assert http.put(path, json={"text": "Herons wade."}).status_code == 202
    backend.settle()
    assert http.get(path).json()["chunks"] == 1
    assert backend.http("other").get(path).status_code == 404
    assert backend.http(read_only=True).delete(path).status_code == 403


@pytest.mark.aws
def test_a_file_in_the_inbox_is_ingested_and_removed_and_a_misplaced_one_is_reported(aws):
    client = aws.client()
    aws.drop(f"{aws.tenant}/s/field notes/a+b.pdf", pdf("Bees.", "Herons wade."))
    aws.drop("misplaced.txt", b"No tenant.")
    aws.settle()

    cited = client.query("s", "herons").hits[0].citation

    assert (cited.document, cited.filename, cited.page) == ("field_notes:a+b.pdf", "field notes/a+b.pdf", 2)
    assert list(aws.objects()) == ["inbox/misplaced.txt"]
    assert [reason for _, reason in aws.dead_letters()] == ["a file belongs under inbox/TENANT/SPACE/"]
