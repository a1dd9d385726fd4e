"""Export and import: round trips, repeats, and what is already there."""

import io
import json
import random

import pytest

import memline
from memline.domain import limits
from memline.service.storage.keys import Prefix
from tests.support.documents import paragraphs, pdf
from tests.support.shorthand import ids, notes, numbered, said, texts

WORDS = ["tea", "rent", "猫", "=SUM(A1)", 'a "quote"', "line\nbreak", "\u2028", "\x00", "🦦", "crabs"]
SMALL = {"chunk_size": 100, "chunk_overlap": 0}


def any_json(rng, depth=3):
    leaves = [None, True, 0, 1, 1.0, -0.1, 1e300, 2**80, "", "1", *WORDS]
    if depth == 0 or rng.random() < 0.5:
        return rng.choice(leaves)
    items = [any_json(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if rng.random() < 0.5 else dict(zip(rng.sample(WORDS, 4), items, strict=False))


def live(backend, client, rng):
    """Do a random part of all that can be done to a space."""

    def text():
        return "about " + " ".join(rng.choices(WORDS, k=rng.choice([2, 5, 5, 400])))

    def some_id():
        return rng.choice([*ids(client.list("s")), "absent"])

    def add_plain():
        client.add("s", [text(), text(), text()])

    def add():
        fields = {"author": "Noor", "thread_id": "t", "importance": 0.0, "occurred_at": "1969-07-20T20:17:00.000001Z"}
        fields |= {"expires_at": "2999-01-01", "supersedes": [some_id()], "vector": [rng.random() for _ in range(384)]}
        for name in rng.sample(WORDS, 3):
            chosen = dict(rng.sample(sorted(fields.items()), rng.randrange(4)))
            if name not in chosen.get("supersedes", ()):
                client.add("s", {"id": name, "content": text(), "metadata": {"z": 1, "a": any_json(rng)}, **chosen})

    def append():
        messages = [{"role": "user", "content": text(), "x": any_json(rng)} for _ in range(rng.choice([1, 3, 21]))]
        client.threads.append("s", rng.choice("tu"), messages, remember=rng.random() < 0.8)

    def ingest():
        content = rng.choice([paragraphs("otter", rng.randrange(1, 5)), pdf("One.", "", "Three."), pdf("")])
        client.documents.put("s", rng.choice("de"), content, metadata={"a": any_json(rng)}, wait=0, **SMALL)
        backend.settle()

    def summarise():
        last = client.threads.append("s", "t", said(text())).last_seq
        client.threads.put_summary("s", "t", text(), last_seq=rng.randint(1, last))

    def enlist():
        name = f"agent{len(client.agents.list('s'))}"
        client.agents.create("s", name, tools=[{"name": "t", "parameters": {"a": any_json(rng)}}])
        client.agents.update("s", name, system=text(), heartbeat_seconds=rng.choice([None, 86400]))

    steps = [
        summarise,
        enlist,
        lambda: [client.blocks.put("s", "human", text()[:500], read_only=rng.random() < 0.5) for _ in range(3)],
        add,
        append,
        ingest,
        add_plain,
        lambda: client.forget("s", some_id()),
        lambda: [client.update("s", m.id, metadata={"seen": any_json(rng)}) for m in client.get("s", some_id())],
        lambda: client.threads.pop("s", "t"),
        lambda: client.threads.put_state("s", rng.choice("tuv"), any_json(rng)),
        lambda: client.threads.append("s", "w", said("brief"), expires_at="2999-01-01"),
        lambda: client.files.append("s", rng.choice(WORDS), rng.randbytes(rng.choice([0, 10, 300_000]))),
        lambda: client.increment("s", "n", rng.randrange(1, 9)),
        lambda: client.add("own", {"content": text(), "vector": [0.1, rng.random()]}, embedder="mine"),
    ]
    for step in [add_plain, add, *rng.sample(steps * 2, 27)]:
        step()
    backend.settle()


def seen(client, space="s"):
    """All that a caller can read, without the export's own code."""
    threads, documents = client.threads.list(space), [d for d in client.documents.list(space) if d.version]
    return {
        "memories": [memory.model_dump_json() for memory in client.list(space, include_vectors=True)],
        "threads": [(t, json.dumps(client.threads.snapshot(space, t.name))) for t in threads],
        "states": [client.threads.get_state(space, t.name).version for t in threads],
        "files": [(file, client.files.get(space, file.key)) for file in client.files.list(space)],
        "documents": [
            (d.model_dump(exclude={"status", "error"}), client.documents.get(space, d.name)) for d in documents
        ],
        "blocks": [(block, client.blocks.history(space, block.name)) for block in client.blocks.list(space)],
        "agents": client.agents.list(space),
        "counter": client.counter(space, "n"),
    }


def exported(client, **options):
    client.export_file(file := io.BytesIO(), **options)
    return file.getvalue()


def records(export):
    return export.split(b"\n")[1:]


@pytest.fixture
def restore(tmp_path):
    def run(client, export, **options):
        (tmp_path / "export.jsonl").write_bytes(export)
        return client.import_file(tmp_path / "export.jsonl", **options)

    return run


def outcomes(done):
    return {outcome for kind, counts in done.outcomes.items() if kind != "spaces" for outcome in counts}


def round_trip(source, target, seed, restore):
    first, second = source.client(f"from{seed}"), target.client(f"to{seed}")
    live(source, first, random.Random(seed))
    export, embedded = exported(first, vectors=True), len(target.embedder.embedded)

    restore(second, export)
    target.settle()

    assert len(target.embedder.embedded) == embedded
    assert records(exported(second, vectors=True)) == records(export)
    assert (seen(second), seen(second, "own"), second.spaces()) == (seen(first), seen(first, "own"), first.spaces())
    assert outcomes(restore(second, export)) == {"unchanged"}


@pytest.mark.parametrize("seed", range(8))
def test_export_import_and_export_again_give_the_same_data(embedded, restore, seed):
    round_trip(embedded, embedded, seed, restore)


@pytest.mark.aws
def test_so_they_do_from_each_back_end_to_the_other(embedded, aws, restore):
    round_trip(embedded, aws, 100, restore)
    round_trip(aws, embedded, 101, restore)


def fill(backend, client):
    client.add("s", notes("a", "b"))
    client.threads.append("s", "t", said("quartz one", "quartz two"), remember=True)
    client.documents.put("s", "d", paragraphs("quartz", 2), wait=0, **SMALL)
    client.files.put("s", "f", b"bytes")
    backend.settle()
    return exported(client, space="s")


def test_an_import_undoes_no_change_and_revives_nothing_unless_told_to(backend, client, restore):
    filled = fill(backend, client)
    contents = sorted(memory.content for memory in client.list("s"))
    client.forget("s", "a")
    client.update("s", "b", content="changed")
    client.threads.delete("s", "t")
    client.documents.delete("s", "d")
    client.files.put("s", "f", b"other")
    before = seen(client)

    assert outcomes(restore(client, filled)) == {"kept"}
    would = restore(client, filled, overwrite=True, dry_run=True)
    assert seen(client) == before
    assert restore(client, filled, overwrite=True) == would
    restore(client, filled, overwrite=True)
    backend.sweep_after(10)

    assert sorted(memory.content for memory in client.list("s")) == contents
    assert [memory.version for memory in client.get("s", ["a", "b"])] == [2, 3]
    assert (client.files.get("s", "f"), client.stats("s").memories) == (b"bytes", 6)


def test_imported_messages_and_chunks_still_go_with_their_thread_and_document(backend, client, restore):
    filled = fill(backend, client)
    client.erase("s")
    restore(client, filled, space="copy")
    backend.settle()
    assert client.query("copy", "quartz", filter={"document": "d"}).hits[0].citation.document == "d"
    assert client.documents.put("copy", "d", paragraphs("quartz", 2), wait=0, **SMALL).outcome == "unchanged"

    client.threads.pop("copy", "t")
    assert len(client.query("copy", "quartz", mode="keyword").hits) == 3
    client.threads.delete("copy", "t")
    client.documents.delete("copy", "d")
    backend.sweep_after(10)
    backend.store.tidy(backend.clock.now())

    assert ids(client.list("copy")) == ["a", "b"]
    assert b"quartz" not in backend.everything_stored()


@pytest.mark.parametrize("commit", [2, 4, 6])
def test_an_interrupted_import_is_completed_by_repeating_it(embedded, restore, commit):
    source, target = embedded.client(), embedded.client("other")
    source.add("s", numbered(50))
    source.threads.append("s", "t", said(*range(30)), remember=True)
    source.documents.put("s", "d", paragraphs("otter", 20), wait=0, **SMALL)
    embedded.settle()
    export = exported(source)
    embedded.store.fail_commit(commit, after=True, touching=f"{Prefix.MEMORY}|")

    with pytest.raises(memline.UnavailableError):
        restore(target, export)
    assert len(target.threads.read("s", "t")) in (0, 30)
    restore(target, export)
    embedded.sweep_after(4000)

    assert seen(target) == seen(source)
    assert target.stats("s").memories == 100


def test_another_embedder_embeds_again_and_keeps_a_space_of_supplied_vectors(embedded, tmp_path, restore):
    source = embedded.client()
    source.add("s", [{"id": "tea", "content": "Likes green tea"}, {"content": "Rent is due", "vector": [1.0] * 384}])
    source.add("own", {"id": "v", "content": "Mine", "vector": [3.0, 4.0]}, embedder="mine")
    embedded.settle()

    with memline.connect(tmp_path / "other", embedder="hashing?width=64") as target:
        restore(target, export := exported(source, vectors=True))

        assert ids(target.query("s", "green tea", mode="vector"))[0] == "tea"
        assert {len(memory.vector) for memory in target.list("s", include_vectors=True)} == {64}
        assert target.get("own", "v", include_vectors=True)[0].vector == [3.0, 4.0]
        with pytest.raises(memline.ConflictError, match="not of mine"):
            restore(target, exported(source, space="own"), space="s")
        with pytest.raises(memline.InvalidInputError, match="has no space copy"):
            restore(target, export, space="copy")


def test_what_is_larger_than_a_request_or_a_page_arrives_whole(embedded, restore):
    source, target, large = embedded.client(), embedded.client("other"), "x" * (limits.MESSAGE_BYTES - 100)
    source.add("s", numbered(limits.PAGE + 1))
    source.threads.append("s", "t", said(large, "small", large))
    source.threads.put_state("s", "t", large)
    source.files.put("s", "f", file := random.Random(0).randbytes(5 * limits.MIB))

    restore(target, export := exported(source))

    assert records(exported(target)) == records(export)
    assert (texts(target.threads.read("s", "t")), target.files.get("s", "f")) == ([large, "small", large], file)
    assert target.stats("s").memories == limits.PAGE + 1


def test_a_thread_that_changes_while_it_is_exported_is_read_again(embedded, restore):
    client, other = embedded.client(), embedded.client("other")
    client.threads.append("s", "t", said(*range(limits.PAGE + 1)))
    scan, pages = embedded.store.real.scan, []

    def replace_before_the_second_page(partition, **options):
        pages.append(partition[0])
        if pages.count(Prefix.LOG_ENTRY) == 1 and partition[0] == Prefix.LOG_ENTRY:
            found = list(scan(partition, **options))
            client.threads.replace("s", "t", said("new"))
            return iter(found)
        return scan(partition, **options)

    embedded.store.scan = replace_before_the_second_page
    restore(other, exported(client))

    assert texts(other.threads.read("s", "t")) == ["new"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-2], "cut short"),
        (lambda lines: lines[:5] + lines[6:], "line 6: is not the next part of the thread of line 5"),
        (lambda lines: [*lines[:3], *lines[2:]], "line 4: repeats the memory of line 3"),
        (lambda lines: [line.replace(b"UGFy", b"AAAA") for line in lines], "sha256"),
        (lambda lines: [lines[0].replace(b'"version":2', b'"version":3'), *lines[1:]], "upgrade Memline"),
        (lambda lines: [*lines[:2], b'{"kind": "hologram"}', *lines[2:]], "line 3: kind: must be one of"),
    ],
)
def test_a_damaged_export_imports_nothing(embedded, restore, damage, cause):
    filled = fill(embedded, client := embedded.client())

    with pytest.raises(memline.InvalidInputError, match=cause):
        restore(client, b"\n".join(damage(filled.split(b"\n"))), space="copy")

    assert [space.name for space in client.spaces()] == ["s"]


def test_a_key_exports_only_its_spaces_and_a_failed_export_leaves_the_old_file(embedded, tmp_path):
    client, path = embedded.client(), tmp_path / "out" / "export.jsonl"
    client.add("mine", "Seen")
    client.add("theirs", "quartz")
    path.parent.mkdir()
    reader = embedded.client(read_only=True, spaces=["mine"])

    assert reader.export_file(path).records == {"space": 1, "memory": 1}
    good = path.read_bytes()
    with pytest.raises(memline.ForbiddenError):
        reader.import_file(path)
    with pytest.raises(memline.NotFoundError, match="no space typo"):
        client.export_file(path, space="typo")
    with pytest.raises(ZeroDivisionError):
        client.export_file(path, progress=lambda *_: 1 / 0)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], good)
