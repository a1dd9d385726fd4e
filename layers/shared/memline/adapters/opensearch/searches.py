"""What OpenSearch is asked for a query, and how its answers are read."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from memline.adapters.opensearch.filter_tokens import Query, compile_filter
from memline.adapters.opensearch.mapping import padded, space_term
from memline.domain.filters.conditions import Filter
from memline.domain.ranking.index_entry import Features, IndexEntry
from memline.domain.ranking.keywords import Statistics
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.turns import NOTES_APART
from memline.domain.vectors import Vectors
from memline.ports.index import BY_DATE, BY_STATEMENT, IndexPartition, IndexResult

Response = dict[str, Any]

_EXPLORED = 400
"""How many nodes a graph search keeps in view."""


def candidate_searches(
    partition: IndexPartition, parsed_query: ParsedQuery, filter: Filter | None, limit: int
) -> dict[str, Query]:
    """Return the searches that find a query's candidates and the space's statistics, by name."""
    eligible = _eligible(partition, filter)
    terms: list[Query] = [{"term": {"terms": space_term(partition, term)}} for term in parsed_query.terms.tolist()]
    searches = {"statistics": _statistics_search(eligible, terms)}
    if parsed_query.vector is not None:
        searches["vector"] = _entries_search(_nearest(parsed_query.vector, eligible, limit), limit)
    if parsed_query.vector is not None and parsed_query.periods:
        periods = [{"range": {"time": {"gte": period.start, "lt": period.told_by}}} for period in parsed_query.periods]
        dated = [*eligible, {"term": {"dated": True}}, {"bool": {"should": periods, "minimum_should_match": 1}}]
        searches["date"] = _entries_search(_nearest(parsed_query.vector, dated, BY_DATE), BY_DATE)
        if terms:
            searches["date and keyword"] = _entries_search(_with_any(_boosted(terms, parsed_query), dated), BY_DATE)
    if parsed_query.statement_vector is not None:
        nearest = _nearest(parsed_query.statement_vector, eligible, BY_STATEMENT, among="statements")
        searches["statement"] = _entries_search(nearest, BY_STATEMENT)
    if terms:
        # Twice as many, because this order only approximates the core's.
        searches["keyword"] = _entries_search(_with_any(_boosted(terms, parsed_query), eligible), 2 * limit)
    return searches


def index_result(responses: dict[str, Response], limit: int) -> IndexResult:
    found = {name: len(response["hits"]["hits"]) for name, response in responses.items()}
    by_vector, by_keyword = found.get("vector", 0), found.get("keyword", 0)
    embedded = responses["statistics"]["aggregations"]["embedded"]["doc_count"] if "vector" in responses else 0
    return IndexResult(
        entries(*(response for name, response in responses.items() if name != "statement")),
        _statistics(responses["statistics"]),
        exhausted=by_vector < limit and by_keyword < 2 * limit,
        incomplete=by_vector < min(limit, embedded),
        by_statement=entries(responses["statement"]) if "statement" in responses else [],
    )


def neighbour_searches(
    partition: IndexPartition, turns: Sequence[IndexEntry], reach: int, filter: Filter | None
) -> list[Query]:
    """Return the searches for the turns before and after each of these."""
    eligible = _eligible(partition, filter)
    return [
        _entries_search({"bool": {"filter": [*eligible, *_neighbours_of(features)]}}, reach)
        | {"sort": [{"time": order}, {"arrival": order}], "search_after": [features.time, features.arrival]}
        for features in (turn.features for turn in turns)
        for order in ("desc", "asc")
    ]


def matching_searches(partition: IndexPartition, filter: Filter, limit: int) -> list[Query]:
    """Return a search that shows whether the partition has any entry, and one for the ids of those that may match."""
    return [
        {"query": _eligible(partition, None)[0], "size": 0, "track_total_hits": 1},
        {"query": {"bool": {"filter": _eligible(partition, filter)}}, "size": limit + 1, "track_total_hits": False},
    ]


def matching_ids(responses: Sequence[Response], limit: int) -> set[str] | None:
    everything, matches = (response["hits"] for response in responses)
    if not everything["total"]["value"] or len(matches["hits"]) > limit:
        return None
    return {hit["_id"] for hit in matches["hits"]}


def entries(*responses: Response) -> list[IndexEntry]:
    packed = dict.fromkeys(hit["fields"]["entry"][0] for response in responses for hit in response["hits"]["hits"])
    by_ref = {entry.ref: entry for entry in map(IndexEntry.unpack, map(base64.b64decode, packed))}
    return [by_ref[ref] for ref in sorted(by_ref)]


def _eligible(partition: IndexPartition, filter: Filter | None) -> list[Query]:
    return [
        {"term": {"scope": partition.scope}},
        *([compile_filter(partition.scope, filter)] if filter else []),
    ]


def _boosted(terms: list[Query], parsed_query: ParsedQuery) -> list[Query]:
    if not parsed_query.keywords:
        return terms
    boosts = (keyword.weight for keyword in parsed_query.keywords for _ in keyword.terms)
    return [
        {"term": {"terms": {"value": clause["term"]["terms"], "boost": boost}}}
        for clause, boost in zip(terms, boosts, strict=True)
    ]


def _neighbours_of(features: Features) -> list[Query]:
    same_thread: Query = {"term": {"thread": f"{features.thread:x}"}}
    if features.thread:
        return [same_thread]
    near = {"range": {"time": {"gte": features.time - NOTES_APART, "lte": features.time + NOTES_APART}}}
    return [same_thread, {"term": {"dated": True}}, near]


def _with_any(terms: list[Query], eligible: list[Query]) -> Query:
    return {"bool": {"filter": eligible, "should": terms, "minimum_should_match": 1}}


def _nearest(vector: Vectors, eligible: list[Query], limit: int, among: str = "passages") -> Query:
    # The filter is inside the clause. Outside, it would apply after the top k.
    knn = {"vector": padded(vector), "k": max(limit, _EXPLORED), "filter": {"bool": {"filter": eligible}}}
    # An index of the first format has no statements, and answers until its replacement is whole.
    nested = {"path": among, "score_mode": "max", "ignore_unmapped": True}
    return {"nested": nested | {"query": {"knn": {f"{among}.vector": knn}}}}


def _entries_search(query: Query, size: int) -> Query:
    return {"query": query, "size": size, "stored_fields": ["entry"], "track_total_hits": False}


def _statistics_search(eligible: list[Query], terms: list[Query]) -> Query:
    aggregations: Query = {
        "length": {"sum": {"field": "length"}},
        "embedded": {"filter": {"bool": {"filter": [*eligible, {"term": {"embedded": True}}]}}},
    }
    if terms:
        aggregations["frequencies"] = {"filters": {"filters": terms}}
    return {"query": eligible[0], "size": 0, "track_total_hits": True, "aggs": aggregations}


def _statistics(response: Response) -> Statistics:
    found = response["aggregations"]
    frequencies = [bucket["doc_count"] for bucket in found.get("frequencies", {}).get("buckets", [])]
    return Statistics(
        response["hits"]["total"]["value"], int(found["length"]["value"]), np.array(frequencies, np.float64)
    )
