"""Lists and forgets by filter, in a space that is large enough for the index to be asked."""

import pytest

from memline.domain.errors import TooLargeError
from memline.service.memories import listing
from memline.service.storage.keys import Prefix, prefix_of
from memline.service.storage.spaces import find_space
from tests.support.shorthand import ids

RARE = {"metadata.tag": "rare"}
COUNT = 330


def tagged(number, tag):
    return {"id": f"{number * 7 % 1000:03}", "content": "x", "vector": [1, number], "metadata": {"tag": tag}}


@pytest.fixture
def rare(backend, client):
    """The ids of the rare memories, oldest first. The index is wrong about the last two, and about two others."""
    client.add("s", [tagged(n, "rare" if n % 40 == 0 else "common") for n in range(COUNT)])
    backend.settle()
    client.add("s", [tagged(200, "common"), tagged(329, "rare"), tagged(COUNT, "rare")])
    client.forget("s", tagged(240, "")["id"])
    return [tagged(n, "")["id"] for n in (0, 40, 80, 120, 160, 280, 320, 329, COUNT)]


def in_pages_of_four(client, order):
    pages = [client.page("s", filter=RARE, order=order, limit=4)]
    while pages[-1].next:
        pages.append(client.page("s", filter=RARE, order=order, limit=4, cursor=pages[-1].next))
    return [memory.id for page in pages for memory in page.memories]


def counting_records(backend):
    read = []

    def get(keys):
        keys = list(keys)
        read.extend(key for key in keys if prefix_of(key) == Prefix.MEMORY)
        return backend.store.real.get(keys)

    backend.store.get = get
    return read


def test_a_rare_filter_reads_few_records_in_every_order_and_misses_no_pending_write(backend, client, rare, monkeypatch):
    read = counting_records(backend)
    orders = {"created_at": rare, "-created_at": rare[::-1], "id": sorted(rare), "-id": sorted(rare, reverse=True)}

    for sorted_here in (listing._SORTED_HERE, 0):
        monkeypatch.setattr(listing, "_SORTED_HERE", sorted_here)
        for order, expected in orders.items():
            read.clear()
            assert ids(client.list("s", filter=RARE, order=order)) == expected
            assert len(read) < 130
            assert in_pages_of_four(client, order) == expected

    read.clear()
    assert (client.forget("s", filter=RARE).forgotten, len(read) < 130) == (len(rare), True)
    assert (list(client.list("s", filter=RARE)), client.stats("s").memories) == ([], COUNT - len(rare))


@pytest.mark.parametrize("trouble", ["down", "lost", "too many"])
def test_where_the_index_cannot_vouch_for_the_space_all_of_it_is_read(backend, client, rare, monkeypatch, trouble):
    backend.index.down = trouble == "down"
    if trouble == "lost":
        backend.index.purge(find_space(backend.store, backend.tenant, "s").index_partition)
    if trouble == "too many":
        monkeypatch.setattr(listing, "_MOST_CANDIDATES", 3)

    assert ids(client.list("s", filter=RARE)) == rare
    assert client.forget("s", filter=RARE).forgotten == len(rare)


@pytest.mark.backends("embedded")
def test_a_memory_that_the_index_has_refused_is_still_forgotten(backend, client, rare):
    backend.settle()
    backend.index.apply = lambda changes: dict.fromkeys(range(len(changes)), TooLargeError("too large"))
    client.add("s", tagged(COUNT + 1, "rare"))
    backend.settle()

    assert (client.stats("s").failed, client.forget("s", filter=RARE).forgotten) == (1, len(rare) + 1)
