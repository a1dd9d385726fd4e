"""Deleted text leaves every file of a folder, and nothing else does."""

import random
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

import memline
from memline.adapters.embedded import scrub
from memline.adapters.embedded.database import Database
from memline.adapters.embedded.store import SqliteStore
from memline.ports.store import Delete, Key, Put
from tests.support.shorthand import ids, notes, numbered, said

SECRET = "quartz5531"


def files_of(folder):
    """Read by another process: closing the file in this one would drop its locks."""
    return subprocess.run(["cat", *sorted(folder.iterdir())], capture_output=True, check=True).stdout


def secrets_in(folder):
    return set(re.findall(rb"secret\d{6}", files_of(folder)))


def churn(store, draw, first, count):
    """Write, grow and delete rows at random, so that they move between pages. Return the bodies that are left."""
    rows = {}
    for start in range(first, first + count, 50):
        writes = {}
        for number in range(start, start + 50):
            key = Key(f"p{draw.randrange(3)}", f"{draw.random():.6f}secret{number:06}")
            writes[key] = Put(key, f"secret{number:06} ".encode() * draw.choice([1, 5, 20, 60, 400]))
        for key in draw.sample(sorted(rows), min(len(rows), 40)):
            writes[key] = draw.choice([Delete(key, shred=True), Put(key, rows[key] * 2)])
        store.commit(list(writes.values()))
        rows = {key: body for key, body in rows.items() if key not in writes}
        rows |= {key: write.body for key, write in writes.items() if isinstance(write, Put)}
    return rows


def expected_secrets(rows):
    return {key.sort[-12:].encode() for key in rows}


def test_a_scrub_removes_the_copies_that_secure_delete_misses(tmp_path):
    with closing(Database(tmp_path)) as database:
        store = SqliteStore(database)
        rows = churn(store, random.Random(1), 0, 4000)
        with database.connection() as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert secrets_in(tmp_path) > expected_secrets(rows)

        store.tidy(0)
        assert secrets_in(tmp_path) == expected_secrets(rows)

        # A connection that had the pages cached must not write the copies back.
        store.commit([Put(key, rows[key]) for key in sorted(rows)[:: len(rows) // 90]])
        assert secrets_in(tmp_path) == expected_secrets(rows)


def test_scrubs_damage_nothing_that_others_are_writing(tmp_path):
    rows = {}

    def write(seed):
        with closing(Database(tmp_path)) as own:
            rows.update(churn(SqliteStore(own), random.Random(seed), seed * 10_000, 2500))

    with closing(Database(tmp_path)) as database:
        store, writers = SqliteStore(database), [threading.Thread(target=write, args=[seed]) for seed in (1, 2)]
        for writer in writers:
            writer.start()
        while any(writer.is_alive() for writer in writers):
            store.tidy(0)
        store.tidy(0)

        with database.connection() as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert {item.key: item.body for n in range(3) for item in store.scan(f"p{n}")} == rows
        assert secrets_in(tmp_path) == expected_secrets(rows)


def test_a_scrub_keeps_the_locks_of_another_client_in_its_process(tmp_path):
    with memline.connect(tmp_path, embedder="hashing") as staying:
        with memline.connect(tmp_path) as leaving:
            leaving.forget("s", leaving.add("s", SECRET).ids)
        # A process that found no lock would take itself for the last one, and delete the log on its way out.
        subprocess.run([sys.executable, "-m", "memline", "stats", "--data", tmp_path], capture_output=True, check=True)
        assert (tmp_path / "memline.db-wal").exists()
        assert staying.add("s", "kept", wait=True).indexed


def test_a_file_that_someone_has_set_to_auto_vacuum_is_scrubbed_too(tmp_path):
    Database(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "memline.db")) as connection:
        connection.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
    with closing(Database(tmp_path)) as database:
        store = SqliteStore(database)
        rows = churn(store, random.Random(1), 0, 1000)

        store.tidy(0)

        assert (secrets_in(tmp_path), len(store.get(rows))) == (expected_secrets(rows), len(rows))


DELETIONS = {
    "forget": lambda client: client.forget("s", "m"),
    "thread": lambda client: client.threads.delete("s", "t"),
    "document": lambda client: client.documents.delete("s", "d"),
    "file": lambda client: client.files.delete("s", "f"),
}


@pytest.mark.parametrize("kind", DELETIONS)
def test_what_a_client_has_deleted_is_in_no_file_once_it_has_closed(tmp_path, kind):
    with memline.connect(tmp_path, embedder="hashing") as client:
        client.documents.put("s", "d", f"{SECRET}document")
        client.threads.append("s", "t", said(*[f"{SECRET}thread"] * 300), remember=True)
        client.files.put("s", "f", f"{SECRET}file".encode())
        client.add("s", {"id": "m", "content": f"{SECRET}forget"}, wait=True)

    with memline.connect(tmp_path) as client:
        client.add("backlog", numbered(300))
        DELETIONS[kind](client)

    assert {name for name in DELETIONS if f"{SECRET}{name}".encode() not in files_of(tmp_path)} == {kind}


def test_erases_that_come_together_share_one_scrub(embedded):
    client, scrubbed = embedded.client(), []
    for space in "abcd":
        client.add(space, notes(SECRET))
    embedded.settle()
    embedded.store.tidy = lambda now: (
        scrubbed.append(scrub.scrubs_wanted(embedded.folder.database) > 0),
        embedded.store.real.tidy(now),
    )

    events = [client.erase(space).event_id for space in "abcd"]
    embedded.run_events()
    embedded.settle()

    assert {client.event(event).status for event in events} == {"done"}
    assert (scrubbed.count(True), SECRET.encode() in files_of(embedded.path)) == (1, False)


def test_erasing_nothing_leaves_the_file_as_it_is(embedded):
    client = embedded.client()
    client.add("s", numbered(100))
    embedded.settle()
    with embedded.folder.database.connection() as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    before = (embedded.path / "memline.db").stat().st_mtime_ns

    event = client.erase("typo").event_id
    embedded.settle()

    assert client.event(event).status == "done"
    assert (embedded.path / "memline.db").stat().st_mtime_ns == before
    assert len(ids(client.list("s"))) == 100
