"""A new kind of record is one stored type and one line of registration. Export, import and erase then follow."""

import json

import pytest

import memline
from memline.domain.time import DAY
from memline.ports.record_kinds import Exportable, RecordKind, Registry
from memline.ports.store import Put
from memline.service.dispatch.registry import REGISTRY
from memline.service.storage.codec import Stored
from memline.service.storage.keys import Prefix


class Reminder(Stored):
    text: str


REMINDERS = RecordKind("Z", counted_as="reminders", exportable=Exportable("reminder", Reminder))


@pytest.fixture
def exported(backend, client, tmp_path):
    backend.plug(registry=Registry(*REGISTRY, REMINDERS))
    client.add("s", "a memory")
    backend.store.commit([Put(backend.scope("s").key("Z", name), Reminder(text=name).encode()) for name in "ab"])
    client.export_file(tmp_path / "export.jsonl", space="s")
    return tmp_path / "export.jsonl"


def reminders(backend, space):
    return [Reminder.decode(item.body).text for item in backend.store.scan(backend.scope(space).partition("Z"))]


def test_a_registered_kind_is_exported_imported_and_erased(backend, client, exported):
    assert client.import_file(exported, space="copy").outcomes["items"] == {"created": 2}
    assert client.import_file(exported, space="copy").outcomes["items"] == {"unchanged": 2}

    erased = client.erase("s").event_id
    backend.settle()

    assert client.event(erased).result["reminders"] == 2
    assert (reminders(backend, "s"), reminders(backend, "copy")) == ([], ["a", "b"])


def test_an_imported_item_keeps_its_scheduled_time(backend, client, exported):
    later = backend.clock.now() + DAY
    backend.store.commit([Put(backend.scope("s").key("Z", "c"), Reminder(text="c").encode(), scheduled_at=later)])
    client.export_file(exported.with_name("later.jsonl"), space="s")

    client.import_file(exported.with_name("later.jsonl"), space="copy")

    copies = backend.store.scan(backend.scope("copy").partition("Z"))
    assert [item.scheduled_at for item in copies] == [None, None, later]


@pytest.mark.parametrize(
    ("old", "new", "cause"), [('"reminder"', '"other"', "newer"), ('"text":"b"', '"text":2', "text")]
)
def test_an_item_that_is_not_of_its_kind_is_refused(backend, client, exported, old, new, cause):
    assert json.loads(exported.read_text().splitlines()[-2])["fields"] == {"text": "b"}
    exported.write_text(exported.read_text().replace(old, new))

    with pytest.raises(memline.InvalidInputError, match=cause):
        client.import_file(exported, space="copy")

    assert reminders(backend, "copy") == []


def test_every_prefix_is_registered_once():
    assert {kind.prefix for kind in REGISTRY} >= set(Prefix)
    with pytest.raises(ValueError, match="same prefix"):
        Registry(*REGISTRY, RecordKind(Prefix.MEMORY))
