import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import memline
from memline import InvalidInputError, UnavailableError
from memline.integrations import agentmemory as am
from tests.integrations import agentmemory_scenario
from tests.integrations.agentmemory_record import RECORDED
from tests.support.shorthand import ids, notes

pytestmark = pytest.mark.backends("embedded")


@pytest.fixture(autouse=True)
def connected(client):
    am.set_client(client)
    yield
    am.set_client(None)


def documents(records):
    return [record["document"] for record in records]


def many(count, text="a note about number {}"):
    return [{"id": f"{n:016}", "document": text.format(n), "metadata": {"n": n}} for n in range(count)]


def test_a_program_sees_what_0_3_1_showed_it(tmp_path):
    compare("0.3.1", tmp_path)


@pytest.mark.backends("embedded", "aws")
def test_a_program_sees_what_0_4_8_showed_it(tmp_path):
    compare("0.4.8", tmp_path)


def compare(version, tmp_path):
    recorded = {step: seen for step, seen in json.loads(RECORDED.read_text()).items() if step.startswith(version)}

    seen = agentmemory_scenario.run(am, am.memory_exists, version, tmp_path)

    assert {f"{version} {step}": value for step, value in seen.items()} == recorded


def test_a_generated_id_never_replaces_a_live_memory():
    for text in ("one", "two"):
        am.create_memory("c", text)
    am.delete_memory("c", 0)
    am.create_memory("c", "own", id=f"{7:016}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(am.create_memory, "cccc", "wxyz"))

    assert [int(record["id"]) for record in am.get_memories("c", "asc")] == [1, 7, 8, 9, 10, 11]
    assert (am.get_memory("c", 1)["document"], am.get_memory("c", "1")) == ("two", None)


def test_programs_that_increment_at_once_get_different_epochs():
    am.set_epoch(5)

    with ThreadPoolExecutor(4) as pool:
        epochs = list(pool.map(lambda _: am.increment_epoch(), range(12)))

    assert (sorted(epochs), am.get_epoch()) == (list(range(6, 18)), 17)


def test_an_export_is_whole_and_an_import_keeps_its_times_and_carries_on_its_ids(tmp_path):
    am.import_json_to_memory({"c": many(130)})
    exported = am.export_memory_to_json()
    am.export_memory_to_file(tmp_path / "memory.json")

    am.import_file_to_memory(tmp_path / "memory.json")

    assert len(exported["c"]) == 130
    assert am.export_memory_to_json() == exported
    am.create_memory("c", "The next")
    assert am.get_memories("c", n_results=1)[0]["id"] == f"{130:016}"


@pytest.mark.parametrize(
    "damaged",
    [
        [],
        {"b": {}},
        {"a name": []},
        {"b": [{"id": "1"}]},
        {"b": [{"id": "1", "document": ""}]},
        {"b": [{"id": "1", "document": "x", "embedding": [1.0]}, {"id": "2", "document": "y"}]},
    ],
    ids=str,
)
def test_a_damaged_import_wipes_nothing(damaged):
    am.create_memory("c", "Kept")

    with pytest.raises(InvalidInputError):
        am.import_json_to_memory(damaged)

    assert documents(am.get_memories("c")) == ["Kept"]


def test_wiping_and_replacing_leave_the_tenants_other_spaces(client):
    client.add("c", notes("tea"))
    am.create_memory("c", "Goes")

    am.import_json_to_memory({"d": many(1)})
    assert list(am.export_memory_to_json()) == ["d"]
    am.wipe_category("c")
    am.wipe_all_memories()

    assert (am.get_client().list_collections(), ids(client.list("c"))) == ([], ["tea"])


def test_distance_bounds_apply_before_the_limit_however_many_memories_they_pass_over():
    far = [{"id": "far", "document": "green tea and some other things"}, {"id": "farther", "document": "a bicycle"}]
    am.import_json_to_memory({"c": many(110, "green tea") + far})

    assert [record["id"] for record in am.search_memory("c", "green tea", 1, min_distance=0.1)] == ["far"]
    everything = am.search_memory("c", "green tea", math.inf, include_embeddings=False)
    assert [record["id"] for record in everything[110:]] == ["far", "farther"]
    assert (everything[0]["distance"], "embedding" in everything[0]) == (0, False)
    assert am.delete_similar_memories("c", "green tea")
    assert am.count_memories("c") == 2


def test_the_calls_that_raised_in_the_original_work():
    for text in ("green tea", "green tea", "a bicycle"):
        am.create_unique_memory("c", text, {"by": "Noor", "sure": True})

    assert am.count_memories("c", novel=True) == am.count_memories("c", unique=True) == 2
    assert len(am.search_memory("c", "tea", filter_metadata={"by": "Noor"}, novel=True)) == 2
    am.delete_memories("c", metadata={"sure": True, "novel": "False"})
    assert am.count_memories("c") == 2
    assert all(callable(getattr(am, name)) for name in am.__all__)


def test_metadata_neither_leaks_between_calls_nor_is_changed_for_the_caller():
    given = {"flag": True, "100%2E.": 1}
    am.create_event("First", given)
    am.create_unique_memory("c", "Second", given)
    am.update_memory("c", 0, metadata=given)
    am.get_events(1, filter_metadata=given)
    am.create_memory("c", "Third")

    assert given == {"flag": True, "100%2E.": 1}
    assert am.get_memory("c", 0)["metadata"]["100%2E."] == 1
    assert set(am.get_memory("c", 1)["metadata"]) == {"created_at", "updated_at"}


def test_an_inferred_embedding_stands_in_for_the_texts_own():
    (embedding,) = am.infer_embeddings(["green tea"], am.check_model())

    am.create_memory("c", "A drink", embedding=embedding)
    am.create_memory("c", "A bicycle")

    assert [(r["document"], r["distance"]) for r in am.search_memory("c", "green tea", 1)] == [("A drink", 0)]


def test_an_empty_selector_deletes_nothing():
    am.create_memory("c", "Kept")

    for selector in ({"document": ""}, {"metadata": {}}):
        with pytest.raises(InvalidInputError, match="use wipe_category"):
            am.delete_memories("c", **selector)
    am.delete_memories("c")

    assert am.count_memories("c") == 1


def test_debug_shows_a_call_when_asked_to(capsys, monkeypatch):
    monkeypatch.delenv("DEBUG", raising=False)
    am.create_memory("c", "Quiet")
    am.count_memories("c", debug=True)
    monkeypatch.setenv("DEBUG", "True")
    am.memory_exists("c", 0)

    shown = ["agentmemory: count_memories('c') -> 1", "agentmemory: memory_exists('c', 0) -> True"]
    assert capsys.readouterr().err.splitlines() == shown


def test_with_no_set_up_it_uses_the_environments_folder(tmp_path, monkeypatch):
    memline.connect(tmp_path / "chosen", embedder="hashing").close()
    monkeypatch.setenv("MEMLINE_DATA", str(tmp_path / "chosen"))
    am.set_client(None)
    am.create_memory("c", "Kept")
    monkeypatch.delenv("MEMLINE_DATA")

    am.set_chroma_client(str(tmp_path / "chosen"))

    assert am.get_chroma_client().get_or_create_collection("c").count() == 1


def test_an_outage_raises():
    am.set_client(memline.Client("http://127.0.0.1:1", "ml_key", retries=0))

    for read in (
        am.get_epoch,
        am.export_memory_to_json,
        lambda: am.search_memory("c", "tea"),
        lambda: am.get_memory("c", 1),
    ):
        with pytest.raises(UnavailableError):
            read()
