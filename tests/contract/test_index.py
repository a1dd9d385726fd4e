"""The index port, on segments in SQLite and in DynamoDB with S3, and on OpenSearch."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from memline.domain.filters.syntax import parse_filter
from memline.domain.ranking.index_entry import Flag
from memline.domain.statements.finding import Sentence, pack_statements
from memline.ports.index import BY_DATE, BY_STATEMENT, Change, IndexPartition
from tests.support.entries import WIDTH, asking, direction, entry


@pytest.fixture
def index(backend):
    return backend.index.real


def new_partition():
    return IndexPartition(secrets.token_hex(16), WIDTH)


@pytest.fixture
def index_partition():
    return new_partition()


def ref(index_partition, name):
    """A real ref is a hash of the space and the id, so no two spaces share one."""
    return f"{index_partition.scope}-{name}"


def put(index_partition, name, *content, fields=None, **options):
    made = entry(ref(index_partition, name), *content, **options)
    return Change(index_partition, made.ref, made.sequence_number, made, fields or {})


def removal(index_partition, name, sequence_number):
    return Change(index_partition, ref(index_partition, name), sequence_number)


def names(entries):
    return sorted(found.ref.partition("-")[2] for found in entries)


def held(index, index_partition, filter=None):
    index_result = index.search(index_partition, asking("tea"), parse_filter(filter), 50)
    return names(index_result.entries) if index_result else []


def test_an_entry_comes_back_as_it_was_given_as_soon_as_it_is_applied(index, index_partition):
    change = put(
        index_partition,
        "a",
        "green tea",
        [0.2, 0.9],
        sequence_number=7,
        thread=2**63 + 5,
        author="Ana",
        flags=Flag.DATED,
    )

    assert index.apply([change]) == {}

    (found,) = index.search(index_partition, asking("tea"), None, 10).entries
    assert found.pack() == change.entry.pack()


def test_the_best_by_vector_and_the_best_by_keyword_are_both_nominated(index, index_partition):
    others = [put(index_partition, f"other{n}", "nothing", [0.1 * n]) for n in range(1, 6)]
    best = [put(index_partition, "near", "nothing", [0.0, 0.99]), put(index_partition, "wordy", "tea tea", [0.0])]
    weak = [put(index_partition, f"weak{n}", "tea and a great many other words besides", [0.0]) for n in range(3)]
    index.apply([*others, *weak, *best])

    few, all_of_them = (index.search(index_partition, asking("tea"), None, limit) for limit in (1, 50))

    assert ([name for name in names(few.entries) if "weak" not in name], few.exhausted) == (["near", "wordy"], False)
    assert len(few.entries) <= 3
    assert (len(all_of_them.entries), all_of_them.exhausted, all_of_them.incomplete) == (10, True, False)


def test_an_entry_without_vectors_is_found_by_keyword_only(index, index_partition):
    index.apply([put(index_partition, "a", "tea")])

    assert held(index, index_partition) == ["a"]
    assert index.search(index_partition, asking("coffee"), None, 10).entries == []


def test_entries_and_statistics_are_those_of_one_space_whatever_the_filter(index, index_partition):
    other = new_partition()
    index.apply([put(other, "theirs", "tea tea tea", [1.0]), put(index_partition, "gone", "tea", [1.0])])
    index.apply(
        [
            put(index_partition, "a", "green tea", [0.5], fields={"role": "user"}),
            put(index_partition, "b", "tea", [0.5]),
        ]
    )
    index.apply([removal(index_partition, "gone", 2)])

    found = index.search(index_partition, asking("the green tea"), parse_filter({"role": "user"}), 10)

    statistics = found.statistics
    assert names(found.entries) == ["a"]
    assert (statistics.memories, statistics.length, statistics.frequencies.tolist()) == (2, 3, [1, 2])


def test_a_filter_applies_before_the_limit(index, index_partition):
    index.apply([put(index_partition, f"near{n}", "tea", [0.9], fields={"metadata": {"n": n}}) for n in range(20)])
    index.apply([put(index_partition, "far", "coffee", [0.1], fields={"metadata": {"n": 99}})])

    assert names(index.search(index_partition, asking("tea"), parse_filter({"metadata.n": 99}), 1).entries) == ["far"]


@pytest.mark.parametrize("together", [True, False])
def test_the_highest_sequence_number_wins_in_any_order_and_an_equal_one_is_taken(index, index_partition, together):
    changes = [
        *(
            put(index_partition, "kept", "tea", sequence_number=5),
            put(index_partition, "kept", "old", sequence_number=4),
            removal(index_partition, "kept", 3),
        ),
        *(removal(index_partition, "removed", 5), put(index_partition, "removed", "tea", sequence_number=4)),
        *(removal(index_partition, "again", 1), put(index_partition, "again", "tea", sequence_number=2)),
        *(
            put(index_partition, "redone", "old", sequence_number=5),
            put(index_partition, "redone", "tea", sequence_number=5),
        ),
    ]

    errors = [index.apply(batch) for batch in ([changes] if together else [[change] for change in changes])]

    assert not any(errors)
    assert held(index, index_partition) == ["again", "kept", "redone"]


def test_a_named_period_brings_what_occurred_in_it(index, index_partition):
    march = {"time": datetime(2025, 3, 10, tzinfo=UTC)}
    dated = put(index_partition, "dated", "a walk", [0.1], flags=Flag.DATED, **march)
    index.apply(
        [put(index_partition, "near", "a swim", [0.9]), dated, put(index_partition, "undated", "a run", [0.2], **march)]
    )

    assert names(index.search(index_partition, asking("in March 2025"), None, 1).entries) == ["dated", "near"]


def test_neighbours_are_the_nearest_matching_turns_of_the_same_thread(index, index_partition):
    turns = [
        put(index_partition, str(n), "x", [0.5], thread=1, arrival=n, fields={"metadata": {"odd": n % 2}})
        for n in range(9)
    ]
    index.apply([*turns[::-1], put(index_partition, "elsewhere", "x", [0.5], thread=2, arrival=4)])

    def around(number, reach, filter=None):
        found = index.around(index_partition, [turns[number].entry], reach, parse_filter(filter))
        return sorted(set(names(found)) - {str(number)})

    assert (around(4, 2), around(0, 1)) == (["2", "3", "5", "6"], ["1"])
    assert around(4, 1, {"metadata.odd": 0}) == ["2", "6"]


def test_a_dated_notes_neighbours_are_the_dated_notes_of_the_same_days(index, index_partition):
    def on(day, name, **features):
        features = {"flags": Flag.DATED, "arrival": day} | features
        return put(index_partition, name, "x", [0.5], time=datetime(2025, 3, day, tzinfo=UTC), **features)

    anchor = on(15, "anchor")
    index.apply([on(1, "long before"), on(12, "before"), anchor, on(16, "after"), on(17, "later"), on(18, "third")])
    index.apply([on(14, "undated", flags=0), on(13, "turn", thread=1)])

    found = index.around(index_partition, [anchor.entry], 2, None)

    assert sorted(set(names(found)) - {"anchor"}) == ["after", "before", "later"]


def test_a_named_period_adds_its_best_by_keyword(index, index_partition):
    march = {"time": datetime(2025, 3, 10, tzinfo=UTC), "flags": Flag.DATED}
    index.apply([put(index_partition, f"near{n}", "a swim", [0.9], **march) for n in range(BY_DATE + 1)])
    index.apply([put(index_partition, f"undated{n}", "boiler", [0.1]) for n in range(3)])
    index.apply([put(index_partition, "dated", "the old boiler was mended at last", [0.1], **march)])

    assert "dated" in names(index.search(index_partition, asking("boiler in March 2025"), None, 1).entries)


def test_matching_gives_every_entry_that_passes_a_filter_or_says_that_it_cannot(index, index_partition):
    second_epoch = index_partition._replace(scope=secrets.token_hex(16), epoch=1)
    index.apply([put(second_epoch, str(n), "x", fields={"metadata": {"n": n}}) for n in range(30)])
    index.apply([removal(second_epoch, "29", 2)])

    def matching(least, limit, partition=second_epoch):
        return index.matching(partition, parse_filter({"metadata.n": {"$gte": least}}), limit)

    assert matching(10, 19) == {ref(second_epoch, n) for n in range(10, 29)}
    assert (matching(99, 19), matching(10, 18), matching(10, 19, index_partition)) == (set(), None, None)


def test_a_purge_empties_one_space_only(index, index_partition):
    other = new_partition()
    index.apply([put(index_partition, "a", "tea", [1.0]), put(other, "b", "tea", [1.0])])
    assert held(index, index_partition) == ["a"]

    index.purge(index_partition)
    index.purge(new_partition())

    assert (held(index, index_partition), held(index, other)) == ([], ["b"])


@pytest.mark.own_indexes
def test_a_rebuild_keeps_what_it_was_given_and_what_was_written_meanwhile(backend, index, index_partition):
    old = {name: put(index_partition, name, "tea", [1.0]) for name in ("copied", "left out", "removed meanwhile")}
    index.apply(list(old.values()))
    started = backend.clock.now()
    rebuild = index.begin_rebuild(started)
    assert index.begin_rebuild(started) == rebuild

    index.apply([put(index_partition, "new", "tea", [1.0]), removal(index_partition, "removed meanwhile", 2)])
    assert index.refill(rebuild, [old["copied"], old["removed meanwhile"]]) == {}
    assert held(index, index_partition) == ["copied", "left out", "new"]

    for _ in range(2):
        index.finish_rebuild(rebuild)
        assert (held(index, index_partition), index.rebuild_reason()) == (["copied", "new"], None)


def test_statements_are_searched_only_when_asked_for_and_obey_the_filter(index, index_partition):
    def stating(name, cosine, fields=None):
        sentence = Sentence((0, 1), "I", [], 1.0)
        change = put(index_partition, name, "", [0.1], fields=fields)
        packed = pack_statements([sentence], direction(cosine)[None], None, WIDTH)
        return replace(change, entry=replace(change.entry, statements=packed))

    far = [stating(f"far{number}", 0.2) for number in range(BY_STATEMENT)]
    near = stating("near", 0.9)
    index.apply([*far, near, stating("hidden", 0.95, {"role": "x"}), put(index_partition, "plain", "", [1.0])])
    query = replace(asking(), statement_vector=direction(1.0))

    found = index.search(index_partition, query, parse_filter({"role": {"$exists": False}}), 1)

    assert (names(found.entries), len(found.by_statement)) == (["plain"], BY_STATEMENT)
    assert {"near", "hidden", "plain"} & set(names(found.by_statement)) == {"near"}
    assert near.entry.statements in [entry.statements for entry in found.by_statement]
    assert index.search(index_partition, asking(), None, 1).by_statement == []
