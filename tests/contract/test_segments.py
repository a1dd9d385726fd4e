"""What is particular to the segment index. `test_index.py` holds it to the port."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from infra.chaos.segments import segment_rows
from memline import ConfigurationError
from memline.adapters.segments import manifest as manifests
from memline.adapters.segments import writing
from memline.adapters.segments.cache import KEPT_UNUSED
from memline.adapters.segments.index import SegmentIndex
from memline.adapters.segments.manifest import manifest_key, read_manifest, segment_key
from memline.domain.filters.syntax import parse_filter
from memline.domain.limits import MIB
from memline.domain.ranking.index_entry import Flag
from memline.domain.statements.finding import Sentence, pack_statements
from memline.domain.time import SECOND
from memline.ports.index import Change, IndexLostError, IndexPartition, PartitionTooLargeError, RebuildAbandonedError
from memline.ports.store import Delete, Put, get_one
from tests.support.entries import WIDTH, asking, direction, entry
from tests.support.faults import FaultyStore
from tests.support.half_commits import HalfCommits
from tests.support.plain_scan import PlainScan

pytestmark = pytest.mark.backends("embedded", "serverless")

PARTITION, OTHER = IndexPartition("a" * 32, WIDTH), IndexPartition("b" * 32, WIDTH)
WORDS = ["tea", "teas", "green", "boiler", "AB-1234", "walk", "walking"]
FILTERS = [
    None,
    {"superseded_at": {"$exists": False}},
    {"metadata.n": {"$in": [1, 2.0]}},
    {"$or": [{"metadata.n": {"$gt": 2}}, {"role": "user"}], "superseded_at": {"$exists": False}},
]


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """The behaviour tests have small spaces, which a write cleans itself. Here that is left to the sweeper."""
    monkeypatch.setattr("memline.adapters.segments.index._CLEANED_AT_ONCE", 0)


def new_index(backend, store=None, cache_bytes=64 * MIB, limit=None):
    """Each stands for another process."""
    return SegmentIndex(store or backend.store.real, backend.clock, cache_bytes, limit)


def put(ref, number=1, text="tea", partition=PARTITION, **fields):
    return Change(partition, ref, number, entry(ref, text, [0.5], sequence_number=number), fields, replaces=number > 1)


def held(index, partition=PARTITION, filter=None):
    return [found.ref for found in index.search(partition, asking("tea"), parse_filter(filter), 10_000).entries]


def clean(index, backend):
    index.clean(get_one(backend.store.real, manifest_key(PARTITION.scope)))


def packed(entries):
    return sorted({found.pack() for found in entries})


def counted(statistics):
    return statistics.memories, statistics.length, statistics.frequencies.tolist()


def a_change(seeded):
    """Few distinct values, so that there are ties of every kind. Some refs start alike."""
    ref, number = seeded.choice(["", "the same start "]) + str(seeded.randrange(90)), seeded.randrange(1, 5)
    if seeded.random() < 0.15:
        return Change(PARTITION, ref, number)
    made = entry(
        ref,
        " ".join(seeded.choices(WORDS, k=seeded.randrange(4))),
        seeded.choices([0.1, 0.5, 0.9], k=seeded.choice([0, 1, 1, 1, 3])),
        sequence_number=number,
        thread=seeded.choice([0, 0, 1, 2**63 + 1]),
        time=datetime(2025, seeded.choice([2, 3]), seeded.choice([1, 5, 20]), tzinfo=UTC),
        arrival=seeded.randrange(10**9),
        flags=seeded.choice([0, Flag.DATED, Flag.DATED]),
    )
    if seeded.random() < 0.7:
        vector = direction(seeded.choice([0.2, 0.8]))[None]
        statement = Sentence((0, 1), "I", [], seeded.choice([0.15, 1.0, 1.0]))
        made = replace(made, statements=pack_statements([statement], vector, None, WIDTH), word_vectors=b"12345678")
    fields = {"metadata": {"n": seeded.randrange(5)}, "role": "user", "superseded_at": 1}
    return Change(PARTITION, ref, number, made, dict(seeded.sample(list(fields.items()), seeded.randrange(4))), True)


@pytest.mark.backends("embedded")
@pytest.mark.parametrize("seed", range(8))
def test_any_split_and_merge_of_a_history_gives_the_candidates_of_a_plain_scan(backend, monkeypatch, seed):
    seeded, plain = random.Random(seed), PlainScan()
    for module in (manifests, writing):
        monkeypatch.setattr(module, "SEGMENT_BYTES", [2000, 20_000, 8 * MIB][seed % 3])
    monkeypatch.setattr(manifests, "_TINY_MERGED_AT", seeded.choice([3, 5, 12]))
    writer, reader = new_index(backend), new_index(backend, cache_bytes=seeded.choice([1, MIB]))
    layouts = set()

    for _ in range(50):
        changes = [a_change(seeded) for _ in range(seeded.choice([1, 1, 3, 10, 40]))]
        writer.apply(changes)
        plain.apply(changes)
        if seeded.random() < 0.15:
            clean(writer, backend)
        layouts.add(len(read_manifest(backend.store, PARTITION.scope).segments))
        text = " ".join(seeded.sample([*WORDS, "in March 2025"], seeded.randrange(4)))
        query = replace(asking(text), statement_vector=direction(1.0))
        filter, limit = parse_filter(seeded.choice(FILTERS)), seeded.choice([1, 5, 30])

        found = reader.search(PARTITION, query, filter, limit)

        candidates, by_statement = plain.search(query, filter, limit)
        assert (packed(found.entries), packed(found.by_statement)) == (packed(candidates), packed(by_statement))
        assert counted(found.statistics) == counted(plain.statistics(query))
        for anchor in found.entries[:3]:
            assert packed(reader.around(PARTITION, [anchor], 2, filter)) == packed(plain.around(anchor, 2, filter))
        if filter:
            assert reader.matching(PARTITION, filter, 1000) == {each.ref for each in plain.entries(filter)}
    assert len(layouts) > 1


@pytest.mark.backends("embedded")
def test_single_writes_are_merged_into_few_segments_and_leave_no_item_behind(backend):
    index = new_index(backend)
    for number in range(300):
        index.apply([put(str(number), content="x" * 3000)])

    segments = read_manifest(backend.store, PARTITION.scope).segments
    assert (len(held(index)), len(segments) < 20) == (300, True)
    assert backend.store.count(manifest_key(PARTITION.scope).partition) == 1 + 2 * len(segments)


def test_writers_and_readers_of_one_partition_lose_nothing_to_each_other(backend):
    def write(name):
        index = new_index(backend)
        for number in range(15):
            index.apply([put(f"{name}{number}", content="x" * 9000), Change(PARTITION, f"{name}{number - 2}", 2)])
            assert f"{name}{number}" in held(index, filter={"content": {"$exists": True}})
            if number % 5 == 0:
                clean(index, backend)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "abc"))

    assert held(new_index(backend)) == [f"{name}{number}" for name in "abc" for number in (13, 14)]
    assert new_index(backend).rebuild_reason() is None


@pytest.mark.parametrize("late", [False, True], ids=["in order", "a late write"])
def test_the_sweeper_clears_segments_of_what_was_removed_or_replaced(backend, late):
    index = new_index(backend)
    first = [put("gone", content="quartz123" * 5000), put("changed", content="basalt123"), put("kept")]
    index.apply(first)
    index.apply([Change(PARTITION, "gone", 2), put("changed", 2)])
    if late:
        backend.sweep_after(1)
        index.apply(first)
    assert b"quartz123" in backend.everything_stored()

    backend.sweep_after(61)

    backend.store.tidy(backend.clock.now())
    assert [word for word in (b"quartz123", b"basalt123") if word in backend.everything_stored()] == []
    assert held(index) == ["changed", "kept"]
    assert get_one(backend.store, manifest_key(PARTITION.scope)).scheduled_at is None


def test_a_removal_is_kept_for_an_hour_and_goes_in_a_later_cleaning(backend):
    index = new_index(backend)
    index.apply([put("a"), put("b")])
    index.apply([Change(PARTITION, "a", 2)])
    backend.sweep_after(3500)
    index.apply([put("a")])
    assert held(index) == ["b"]
    backend.sweep_after(200)

    index.apply([Change(PARTITION, "b", 2)])
    backend.sweep_after(1)

    assert ([row.entry.ref for row in segment_rows(backend.store, PARTITION.scope)], held(index)) == (["b"], [])


def test_cleaning_during_a_rebuild_keeps_what_searches_and_the_replacement_each_need(backend):
    index = new_index(backend)
    index.apply([put("a"), put("b"), put("gone", content="quartz123")])
    rebuild = index.begin_rebuild(backend.clock.now())
    index.refill(rebuild, [put("a"), put("gone", content="quartz123")])
    index.apply([Change(PARTITION, "gone", 2)])

    backend.sweep_after(1)

    backend.store.tidy(backend.clock.now())
    assert (held(index), b"quartz123" in backend.everything_stored()) == (["a", "b"], False)
    index.finish_rebuild(rebuild)
    assert held(index) == ["a"]
    with pytest.raises(RebuildAbandonedError):
        index.refill(rebuild - 1, [])


def test_a_search_that_a_merge_overtakes_reads_the_manifest_again(backend):
    writer, store = new_index(backend), FaultyStore(backend.store.real)
    writer.apply([put("a"), put("b")])

    def get_then_rewrite(keys):
        del store.get
        items = store.get(keys)
        writer.apply([Change(PARTITION, "a", 2)])
        clean(writer, backend)
        return items

    store.get = get_then_rewrite

    assert (held(new_index(backend, store)), writer.rebuild_reason()) == (["b"], None)


def test_a_manifest_that_shows_before_its_segment_is_not_taken_for_damage(backend):
    store = HalfCommits(backend.store.real)
    index = new_index(backend, store)
    store.lag("N")
    index.apply([put("a")])
    del store._before[manifest_key(PARTITION.scope)]

    assert (held(index), store.has_lagged, index.rebuild_reason()) == (["a"], True, None)


def test_an_empty_partition_an_unknown_one_and_a_damaged_one_are_told_apart(backend):
    index = new_index(backend)
    index.apply([put("a"), Change(OTHER, "b", 1)])
    (listed,) = read_manifest(backend.store, PARTITION.scope).segments
    backend.store.commit([Delete(segment_key(PARTITION.scope, listed.id))])

    assert index.search(OTHER, asking("tea"), None, 1).statistics.memories == 0
    assert index.search(IndexPartition("c" * 32, WIDTH), asking("tea"), None, 1) is None
    for _ in range(2):  # A later write does not hide the loss.
        with pytest.raises(IndexLostError):
            held(index)
        index.apply([put("new")])
    assert "lost" in new_index(backend).rebuild_reason()


@pytest.mark.backends("embedded")
def test_a_newer_format_is_refused_by_name(backend):
    new_index(backend).apply([put("a")])
    (listed,) = read_manifest(backend.store, PARTITION.scope).segments
    item = get_one(backend.store, segment_key(PARTITION.scope, listed.id))
    backend.store.commit([Put(item.key, b"\x63" + item.body[1:])])

    with pytest.raises(ConfigurationError, match="a segment of the index has format 99"):
        held(new_index(backend))


@pytest.mark.backends("embedded")
def test_a_partition_past_its_limit_says_so_and_one_far_past_it_is_not_loaded(backend):
    new_index(backend).apply([put(str(number)) for number in range(100)])
    (listed,) = read_manifest(backend.store, PARTITION.scope).segments

    assert new_index(backend, limit=listed.size / 2).search(PARTITION, asking(), None, 1).fullness == 2
    with pytest.raises(PartitionTooLargeError):
        held(new_index(backend, limit=listed.size / 4))


class CountingStore(FaultyStore):
    segments_read = 0

    def get(self, keys):
        keys = list(keys)
        self.segments_read += sum(key.sort.startswith("segment") for key in keys)
        return super().get(keys)


@pytest.mark.backends("embedded")
def test_two_partitions_that_do_not_both_fit_each_keep_their_share(backend):
    store, unbounded = CountingStore(backend.store.real), new_index(backend)
    for partition in (PARTITION, OTHER):
        for segment in range(10):
            unbounded.apply([put(f"{segment}-{n}", partition=partition) for n in range(20)])
        held(unbounded, partition)
    index = new_index(backend, store, cache_bytes=unbounded.cache.size * 0.8)

    for partition in (PARTITION, OTHER) * 4:
        store.segments_read = 0
        found = index.search(partition, asking("tea"), None, 200)
        index.around(partition, found.entries, 2, None)
        assert index.cache.size <= unbounded.cache.size * 0.8
        assert len(found.entries) == 200

    assert 1 <= store.segments_read <= 4


@pytest.mark.backends("embedded")
def test_a_process_lets_go_of_a_removed_entry_at_its_next_search_or_after_ten_minutes(backend):
    writer, busy, idle = (new_index(backend) for _ in range(3))
    writer.apply([put("gone", content="quartz"), put("kept")])
    (first,) = read_manifest(backend.store, PARTITION.scope).segments
    for reader in (busy, idle):
        assert held(reader, filter={"content": "quartz"}) == ["gone"]
    writer.apply([Change(PARTITION, "gone", 2)])
    backend.sweep_after(1)

    assert held(busy) == ["kept"]
    assert [key for key in busy.cache.use(PARTITION.scope).parts if key[0] == first.id] == []
    assert idle.cache.segment(PARTITION.scope, first.id)
    backend.clock.advance(KEPT_UNUSED / SECOND)
    assert idle.search(OTHER, asking(), None, 1) is None
    assert idle.cache.size == 0
