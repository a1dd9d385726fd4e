"""Filters mean what the reference evaluator says, in lists and in queries, on both back ends."""

import random

import pytest

from memline.domain.filters.conditions import matches
from memline.domain.filters.syntax import parse_filter
from memline.domain.memory import fields_of
from tests.support.shorthand import ids

LONG = "ab" * 600
SCALARS = [
    None,
    True,
    False,
    0,
    -0.0,
    1,
    1.0,
    -2.5,
    2**53,
    2**53 + 1,
    10**400,
    1e-300,
    "",
    "1",
    "a",
    "A",
    "ab",
    "a*",
    "?\\",
    "é",
]
SCALARS += ["𝄞", "\uffff", "a\x00", LONG, LONG + "c", LONG[:40]]
VALUES = [
    *SCALARS,
    [],
    [1, "a"],
    ["ab", None, [1.0]],
    [True],
    {},
    {"x": 1},
    {"x": "a", "y": [1]},
    {"y": [1.0], "x": "a"},
]
TIMES = [
    "1969-12-31T23:59:59Z",
    "2024-01-01T00:00:00Z",
    "2024-01-01T01:00:00+01:00",
    "2024-01-01T00:00:00.000001Z",
    "9999-01-01",
]
PATHS = [
    *["metadata.a", "metadata.b"] * 6,
    "metadata.a.x",
    "metadata.none",
    "author",
    "content",
    "importance",
    "id",
]


def a_memory(seeded, number):
    optional = {
        "author": seeded.choice(["a", "ab", "1"]),
        "occurred_at": seeded.choice(TIMES),
        "importance": seeded.choice([0, 1]),
    }
    return {
        "id": str(number),
        "content": "word " + seeded.choice([value for value in SCALARS if isinstance(value, str)]),
        "metadata": {key: seeded.choice(VALUES) for key in "ab" if seeded.random() < 0.85},
        **{name: value for name, value in optional.items() if seeded.random() < 0.7},
    }


def a_filter(seeded, depth=0):
    if depth < 3 and seeded.random() < 0.4:
        connective = seeded.choice(["$and", "$or", "$not"])
        parts = [a_filter(seeded, depth + 1) for _ in range(2)]
        return {connective: parts[0] if connective == "$not" else parts}
    if seeded.random() < 0.1:
        return {"occurred_at": {seeded.choice(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]): seeded.choice(TIMES)}}
    test = seeded.choice(
        [
            {seeded.choice(["$eq", "$ne"]): seeded.choice(VALUES)},
            {"$contains": seeded.choice([*VALUES, "b", "c", "*", "\\"])},
            {seeded.choice(["$gt", "$gte", "$lt", "$lte"]): seeded.choice(SCALARS[3:])},
            {seeded.choice(["$in", "$nin"]): seeded.sample(VALUES, seeded.randrange(4))},
            {"$exists": seeded.random() < 0.5},
        ]
    )
    return {seeded.choice(PATHS): {"$not": test} if seeded.random() < 0.2 else test}


@pytest.mark.parametrize("seed", [1, 2])
def test_each_back_end_agrees_with_the_reference_evaluator(backend, client, seed):
    seeded = random.Random(seed)
    client.add("s", [a_memory(seeded, number) for number in range(60)])
    backend.settle()
    telling = 0

    for round_ in range(200):
        if round_ % 50 == 0:  # Indexes must follow replacements too.
            client.add("s", [a_memory(seeded, number) for number in seeded.sample(range(60), 10)])
            backend.settle()
            stored = {memory.id: fields_of(memory) for memory in client.list("s")}
        source = a_filter(seeded)
        expected = {name for name, fields in stored.items() if matches(parse_filter(source), fields)}
        if 0 < len(expected) < len(stored):
            telling += 1

        result = client.query("s", "word", k=100, filter=source, mode=seeded.choice(["vector", "keyword"]))

        assert (set(ids(result)), result.pending, result.degraded) == (expected, 0, []), source
        if round_ % 10 == 0:
            assert set(ids(client.list("s", filter=source))) == expected, source
    assert telling > 100


@pytest.mark.backends("embedded")
def test_a_list_finds_text_however_json_spells_it(client):
    texts = [*map(chr, range(1, 0xA1)), "é", "\u2028", "\uffff", "𝄞"]
    client.add("s", {"id": "all", "content": "".join(texts), "metadata": {"each": texts}})
    client.add("s", {"id": "none", "content": "中", "metadata": {"each": []}})

    for text in texts:
        both = {"content": {"$contains": text}, "metadata.each": {"$contains": text}}
        assert ids(client.list("s", filter=both)) == ["all"], text
