import pytest

from memline.domain.filters.conditions import matches
from memline.domain.filters.syntax import parse_filter

FIELDS = {
    "content": "Green Tea",
    "importance": 0.5,
    "occurred_at": 1_000_000,
    "metadata": {"n": 0, "one": 1, "done": False, "null": None, "tags": ["a", 1], "empty": [], "deep": {"x": {"y": 2}}},
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"metadata.n": 0, "metadata.done": False}, True),
        ({"metadata.n": False}, False),
        ({"metadata.done": 0}, False),
        ({"metadata.one": 1.0}, True),
        ({"metadata.one": True}, False),
        ({"metadata.one": "1"}, False),
        ({"metadata.null": None}, True),
        ({"metadata.null": {"$exists": True}}, True),
        ({"metadata.empty": []}, True),
        ({"metadata.absent": None}, False),
        ({"metadata.absent": {"$lt": 1}}, False),
        ({"metadata.absent": {"$ne": 1}}, True),
        ({"metadata.absent": {"$nin": [None]}}, True),
        ({"metadata.absent": {"$not": {"$gt": 1}}}, True),
        ({"author": {"$exists": False}}, True),
        ({"metadata.tags": "a"}, False),
        ({"metadata.tags": {"$contains": 1.0}}, True),
        ({"metadata.tags": {"$contains": True}}, False),
        ({"metadata.tags.0": "a"}, False),
        ({"metadata.deep.x": {"y": 2.0}}, True),
        ({"metadata.deep.x.y": {"$gt": 1, "$lte": 2}}, True),
        ({"metadata.one": {"$gt": "0"}}, False),
        ({"metadata.done": {"$lt": 1}}, False),
        ({"content": {"$contains": "n T"}}, True),
        ({"content": {"$contains": "tea"}}, False),
        ({"content": {"$in": []}}, False),
        ({"occurred_at": "1970-01-01T01:00:01+01:00"}, True),
        ({"occurred_at": {"$gt": "1970-01-01"}}, True),
        ({"$or": [{"importance": 1}, {"$not": {"metadata.n": 1}}]}, True),
        ({"$and": [{"importance": 0.5}, {"metadata.n": 1}]}, False),
    ],
    ids=str,
)
def test_the_meaning_of_a_filter(source, expected):
    assert matches(parse_filter(source), FIELDS) is expected
