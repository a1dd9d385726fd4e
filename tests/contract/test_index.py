"""The index port, on SQLite and on OpenSearch."""

import secrets
from datetime import UTC, datetime

import pytest

from memline.domain.filters.syntax import parse_filter
from memline.domain.ranking.index_entry import Flag
from memline.ports.index import Change, Shelf
from tests.support.entries import WIDTH, asking, entry


@pytest.fixture
def index(backend):
    return backend.index.real


def new_shelf():
    return Shelf(secrets.token_hex(16), WIDTH)


@pytest.fixture
def shelf():
    return new_shelf()


def ref(shelf, name):
    """A real ref is a hash of the space and the id, so no two spaces share one."""
    return f"{shelf.scope}-{name}"


def put(shelf, name, *content, fields=None, **options):
    made = entry(ref(shelf, name), *content, **options)
    return Change(shelf, made.ref, made.serial, made, fields or {})


def removal(shelf, name, serial):
    return Change(shelf, ref(shelf, name), serial)


def names(entries):
    return sorted(found.ref.partition("-")[2] for found in entries)


def held(index, shelf, filter=None):
    nominees = index.search(shelf, asking("tea"), parse_filter(filter), 50)
    return names(nominees.entries) if nominees else []


def test_an_entry_comes_back_as_it_was_given_as_soon_as_it_is_applied(index, shelf):
    change = put(shelf, "a", "green tea", [0.2, 0.9], serial=7, thread=2**63 + 5, author="Ana", flags=Flag.DATED)

    assert index.apply([change]) == {}

    (found,) = index.search(shelf, asking("tea"), None, 10).entries
    assert found.pack() == change.entry.pack()


def test_the_best_by_vector_and_the_best_by_keyword_are_both_nominated(index, shelf):
    others = [put(shelf, f"other{n}", "nothing", [0.1 * n]) for n in range(1, 6)]
    best = [put(shelf, "near", "nothing", [0.0, 0.99]), put(shelf, "wordy", "tea tea", [0.0])]
    weak = [put(shelf, f"weak{n}", "tea and a great many other words besides", [0.0]) for n in range(3)]
    index.apply([*others, *weak, *best])

    few, all_of_them = (index.search(shelf, asking("tea"), None, limit) for limit in (1, 50))

    assert ([name for name in names(few.entries) if "weak" not in name], few.exhausted) == (["near", "wordy"], False)
    assert len(few.entries) <= 3
    assert (len(all_of_them.entries), all_of_them.exhausted, all_of_them.short) == (10, True, False)


def test_an_entry_without_vectors_is_found_by_keyword_only(index, shelf):
    index.apply([put(shelf, "a", "tea")])

    assert held(index, shelf) == ["a"]
    assert index.search(shelf, asking("coffee"), None, 10).entries == []


def test_entries_and_statistics_are_those_of_one_space_whatever_the_filter(index, shelf):
    other = new_shelf()
    index.apply([put(other, "theirs", "tea tea tea", [1.0]), put(shelf, "gone", "tea", [1.0])])
    index.apply([put(shelf, "a", "green tea", [0.5], fields={"role": "user"}), put(shelf, "b", "tea", [0.5])])
    index.apply([removal(shelf, "gone", 2)])

    found = index.search(shelf, asking("green tea"), parse_filter({"role": "user"}), 10)

    statistics = found.statistics
    assert names(found.entries) == ["a"]
    assert (statistics.memories, statistics.length, statistics.frequencies.tolist()) == (2, 3, [1, 2])


def test_a_filter_applies_before_the_limit(index, shelf):
    index.apply([put(shelf, f"near{n}", "tea", [0.9], fields={"metadata": {"n": n}}) for n in range(20)])
    index.apply([put(shelf, "far", "coffee", [0.1], fields={"metadata": {"n": 99}})])

    assert names(index.search(shelf, asking("tea"), parse_filter({"metadata.n": 99}), 1).entries) == ["far"]


@pytest.mark.parametrize("together", [True, False])
def test_the_highest_serial_wins_in_any_order_and_an_equal_one_is_taken(index, shelf, together):
    changes = [
        *(put(shelf, "kept", "tea", serial=5), put(shelf, "kept", "old", serial=4), removal(shelf, "kept", 3)),
        *(removal(shelf, "removed", 5), put(shelf, "removed", "tea", serial=4)),
        *(removal(shelf, "again", 1), put(shelf, "again", "tea", serial=2)),
        *(put(shelf, "redone", "old", serial=5), put(shelf, "redone", "tea", serial=5)),
    ]

    errors = [index.apply(batch) for batch in ([changes] if together else [[change] for change in changes])]

    assert not any(errors)
    assert held(index, shelf) == ["again", "kept", "redone"]


def test_a_named_period_brings_what_occurred_in_it(index, shelf):
    march = {"time": datetime(2025, 3, 10, tzinfo=UTC)}
    dated = put(shelf, "dated", "a walk", [0.1], flags=Flag.DATED, **march)
    index.apply([put(shelf, "near", "a swim", [0.9]), dated, put(shelf, "undated", "a run", [0.2], **march)])

    assert names(index.search(shelf, asking("in March 2025"), None, 1).entries) == ["dated", "near"]


def test_neighbours_are_the_nearest_matching_turns_of_the_same_thread(index, shelf):
    turns = [put(shelf, str(n), "x", [0.5], thread=1, arrival=n, fields={"metadata": {"odd": n % 2}}) for n in range(9)]
    index.apply([*turns[::-1], put(shelf, "elsewhere", "x", [0.5], thread=2, arrival=4)])

    def around(number, reach, filter=None):
        found = index.around(shelf, [turns[number].entry], reach, parse_filter(filter))
        return sorted(set(names(found)) - {str(number)})

    assert (around(4, 2), around(0, 1)) == (["2", "3", "5", "6"], ["1"])
    assert around(4, 1, {"metadata.odd": 0}) == ["2", "6"]


def test_a_purge_empties_one_space_only(index, shelf):
    other = new_shelf()
    index.apply([put(shelf, "a", "tea", [1.0]), put(other, "b", "tea", [1.0])])
    assert held(index, shelf) == ["a"]

    index.purge(shelf)
    index.purge(new_shelf())

    assert (held(index, shelf), held(index, other)) == ([], ["b"])


@pytest.mark.own_indexes
def test_a_rebuild_keeps_what_it_was_given_and_what_was_written_meanwhile(backend, index, shelf):
    old = {name: put(shelf, name, "tea", [1.0]) for name in ("copied", "left out", "removed meanwhile")}
    index.apply(list(old.values()))
    started = backend.clock.now()
    rebuild = index.begin_rebuild(started)
    assert index.begin_rebuild(started) == rebuild

    index.apply([put(shelf, "new", "tea", [1.0]), removal(shelf, "removed meanwhile", 2)])
    assert index.refill(rebuild, [old["copied"], old["removed meanwhile"]]) == {}
    assert held(index, shelf) == ["copied", "left out", "new"]

    for _ in range(2):
        index.finish_rebuild(rebuild)
        assert (held(index, shelf), index.flaw()) == (["copied", "new"], None)
