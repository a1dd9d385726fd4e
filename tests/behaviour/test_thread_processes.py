"""Several processes write to one thread, each with its own copy of the service, as concurrent Lambdas have."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby

import pytest

import memline
from memline.adapters.embedders.hashing import HashingEmbedder
from memline.api.app import create_app
from memline.local.transport import InProcessTransport
from memline.settings import Settings
from memline.wiring.aws import aws_ports
from memline.wiring.embedded import open_folder

pytestmark = pytest.mark.slow

WRITERS = "abc"
SIZES = [1, 3, 2, 120, 1, 1, 4, 1] * 2  # A batch of 120 does not fit one transaction.


def batch(writer, number):
    return [{"writer": writer, "batch": number, "part": part} for part in range(SIZES[number])]


def add_one_to_the_state(threads):
    while True:
        seen = threads.get_state("s", "t")
        try:
            return threads.put_state("s", "t", (seen.state or 0) + 1, expected_version=seen.version)
        except memline.ConflictError:
            continue


def write(place, key, writer, together):
    """Return the numbers that each batch was given, and the offsets of the lines appended to a file."""
    embedder = HashingEmbedder()
    ports = aws_ports(Settings(place), embedder) if isinstance(place, dict) else open_folder(place, embedder).ports
    client = memline.Client("http://test", key, transport=InProcessTransport(create_app(ports)))
    receipts = []
    for number in range(len(SIZES)):
        together.wait(120)
        appended = client.threads.append("s", "t", batch(writer, number))
        add_one_to_the_state(client.threads)
        offset = client.files.append("s", "log", f"{writer}{number:02}".encode())
        receipts.append((appended.first_seq, appended.last_seq, offset, client.increment("s", "n")))
    return receipts


def test_writers_in_several_processes_lose_and_reorder_nothing(backend, backend_name, client):
    place = backend.deployment.environment if backend_name != "embedded" else backend.path
    context = multiprocessing.get_context("spawn")

    with context.Manager() as manager, ProcessPoolExecutor(len(WRITERS), context) as pool:
        together = manager.Barrier(len(WRITERS))
        running = {writer: pool.submit(write, place, backend.key(), writer, together) for writer in WRITERS}
        receipts = {writer: future.result() for writer, future in running.items()}

    stored, log, writes = client.threads.read("s", "t"), client.files.get("s", "log"), len(WRITERS) * len(SIZES)
    messages = [entry.message for entry in stored]
    assert [entry.seq for entry in stored] == list(range(1, len(WRITERS) * sum(SIZES) + 1))
    for writer in WRITERS:
        assert receipts[writer] == sorted(receipts[writer])
        for number, (first, last, offset, _) in enumerate(receipts[writer]):
            assert messages[first - 1 : last] == batch(writer, number)
            assert log[offset : offset + 3].decode() == f"{writer}{number:02}"
    assert len(list(groupby(message["writer"] for message in messages))) > len(SIZES), "the writers took no turns"
    assert (client.threads.get_state("s", "t").state, len(log)) == (writes, 3 * writes)
    assert sorted(count for own in receipts.values() for *_, count in own) == list(range(1, writes + 1))
