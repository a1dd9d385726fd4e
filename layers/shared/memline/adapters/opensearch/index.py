"""The index, in OpenSearch: k-NN over passages, and keywords."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from opensearchpy import OpenSearch, OpenSearchException, TransportError, Urllib3AWSV4SignerAuth

from memline.adapters.opensearch import searches
from memline.adapters.opensearch.catalogue import Catalogue
from memline.adapters.opensearch.filter_tokens import Query, filter_tokens
from memline.adapters.opensearch.mapping import FIRST_WITH_STATEMENTS, index_width, padded, space_term
from memline.domain.errors import InvalidInputError, MemlineError, TooLargeError, UnavailableError
from memline.domain.filters.conditions import Filter
from memline.domain.limits import MIB
from memline.domain.ranking.index_entry import Flag, IndexEntry
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.statements.finding import searched_vectors
from memline.ports.index import Change, IndexLostError, IndexPartition, IndexResult
from memline.ports.store import Item

_SEARCH_SECONDS = 5
_WRITE_SECONDS = 60
_BULK_BYTES = 4 * MIB

_MISSING = "index_not_found_exception"


def opensearch_client(url: str) -> OpenSearch:
    """Requests to Amazon's domains are signed with the function's role."""
    auth = {}
    if (urlsplit(url).hostname or "").endswith((".amazonaws.com", ".amazonaws.com.cn", ".on.aws")):
        import boto3

        session = boto3.Session()
        auth = {"http_auth": Urllib3AWSV4SignerAuth(session.get_credentials(), session.region_name, "es")}
    return OpenSearch([url], timeout=_WRITE_SECONDS, max_retries=1, pool_maxsize=16, **auth)


def _unavailable(cause: object) -> UnavailableError:
    return UnavailableError(f"OpenSearch failed: {cause}", code="index_unavailable")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OpenSearchException as error:
        answered = isinstance(error, TransportError) and isinstance(error.status_code, int)
        raise _unavailable(f"status {error.args[0]}" if answered else type(error).__name__) from error


class OpenSearchIndex:
    max_limit = 2000

    def __init__(self, client: OpenSearch, catalogue: Catalogue) -> None:
        self._client, self._catalogue = client, catalogue

    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        with _translated():
            # Look the aliases up each time, after the changes were read. A rebuild that begins later reads them for
            # itself.
            targets = self._catalogue.targets({index_width(change.partition.width) for change in changes})
            errors = self._write(changes, targets, refresh="wait_for")
        lost = (position for position, change in enumerate(changes) if not targets[index_width(change.partition.width)])
        return errors | dict.fromkeys(lost, _unavailable("the index is lost, and waits for its rebuild"))

    def rebuild_reason(self) -> str | None:
        with _translated():
            return self._catalogue.rebuild_reason()

    def begin_rebuild(self, started_at: int) -> int:
        with _translated():
            self._catalogue.begin(started_at)
        return started_at

    def refill(self, rebuild: int, changes: Sequence[Change]) -> dict[int, MemlineError]:
        with _translated():
            return self._write(changes, self._catalogue.replaced(rebuild), refresh="false")

    def finish_rebuild(self, rebuild: int) -> None:
        with _translated():
            self._catalogue.finish(rebuild)

    def _write(
        self, changes: Sequence[Change], aliases: dict[int, dict[str, int]], refresh: str
    ) -> dict[int, MemlineError]:
        sent = [
            (n, target)
            for n, c in enumerate(changes)
            for target in aliases.get(index_width(c.partition.width), {}).items()
        ]
        bulks = _bulks(self._lines(changes[position], *target) for position, target in sent)
        outcomes = [outcome for lines in bulks for outcome in self._bulk(lines, refresh)]
        return {position: error for (position, _), error in zip(sent, outcomes, strict=True) if error}

    def _bulk(self, lines: list[bytes], refresh: str) -> list[MemlineError | None]:
        try:
            answer = self._client.bulk(body=b"".join(lines), refresh=refresh)
        except TransportError as error:
            if error.status_code != 413 or len(lines) > 1:
                raise
            return [TooLargeError("its entry is larger than this OpenSearch takes in a request")]
        return [self._error(outcome) for item in answer["items"] for outcome in item.values()]

    def _error(self, outcome: dict[str, Any]) -> MemlineError | None:
        if "error" not in outcome or outcome["status"] == 409:  # A conflict means that a later write is there.
            return None
        kind = outcome["error"]["type"]
        return (
            InvalidInputError(f"OpenSearch refused its entry: {kind}")
            if kind.endswith("parsing_exception")
            else _unavailable(kind)
        )

    def _lines(self, change: Change, alias: str, format: int) -> bytes:
        partition, entry = change.partition, change.entry
        target = {"_index": alias, "_id": change.ref + _id_suffix(partition), "routing": partition.scope}
        target |= {"version": change.sequence_number, "version_type": "external_gte"}  # type: ignore[dict-item]
        if entry is None:
            return json.dumps({"delete": target}).encode() + b"\n"
        document = {
            "scope": partition.scope,
            "entry": base64.b64encode(entry.pack()).decode(),
            "length": len(entry.terms),
            "embedded": len(entry.vectors) > 0,
            "thread": f"{entry.features.thread:x}",
            "time": entry.features.time,
            "arrival": entry.features.arrival,
            "dated": bool(entry.features.flags & Flag.DATED),
            "terms": " ".join(space_term(partition, term) for term in entry.searched_terms),
            "facts": filter_tokens(partition.scope, change.fields or {}),
            "passages": [{"vector": vector} for vector in padded(entry.vectors)],
        }
        # An index of an earlier format takes writes until its replacement is whole, and refuses unknown fields.
        if format >= FIRST_WITH_STATEMENTS:
            vectors = searched_vectors(entry.statements, partition.width)
            document["statements"] = [{"vector": vector} for vector in padded(vectors)]
        # Without require_alias, a deleted index would come back with a guessed mapping.
        action = {"index": {**target, "require_alias": True}}
        return f"{json.dumps(action)}\n{json.dumps(document, separators=(',', ':'))}\n".encode()

    def search(
        self, partition: IndexPartition, parsed_query: ParsedQuery, filter: Filter | None, limit: int
    ) -> IndexResult | None:
        asked = searches.candidate_searches(partition, parsed_query, filter, limit)
        responses = self._ask(partition, list(asked.values()))
        found = responses and searches.index_result(dict(zip(asked, responses, strict=True)), limit)
        # OpenSearch keeps no record of a partition besides its entries.
        return found if found and found.statistics.memories else None

    def around(
        self, partition: IndexPartition, entries: Sequence[IndexEntry], reach: int, filter: Filter | None
    ) -> list[IndexEntry]:
        return searches.entries(
            *self._ask(partition, searches.neighbour_searches(partition, entries, reach, filter)) or ()
        )

    def matching(self, partition: IndexPartition, filter: Filter, limit: int) -> set[str] | None:
        responses = self._ask(partition, searches.matching_searches(partition, filter, limit))
        ids = None if responses is None else searches.matching_ids(responses, limit)
        return ids and {document_id.removesuffix(_id_suffix(partition)) for document_id in ids}

    def clean(self, item: Item) -> None:
        """Do nothing: OpenSearch keeps no item in the store, and drops removed entries when it merges."""

    def _ask(self, partition: IndexPartition, asked: list[Query]) -> list[dict[str, Any]] | None:
        header = {
            "index": self._catalogue.searched(index_width(partition.width)),
            "routing": partition.scope,
        }
        body = "".join(f"{json.dumps(header)}\n{json.dumps(search)}\n" for search in asked)
        for _ in range(2):  # The end of a rebuild removes the old index, which fails the searches of that moment.
            with _translated():
                answer = self._client.msearch(body=body, request_timeout=_SEARCH_SECONDS)
            responses: list[dict[str, Any]] = answer["responses"]
            if not (failed := [r for r in responses if "error" in r or r["timed_out"] or r["_shards"]["failed"]]):
                return responses
        if (kind := failed[0].get("error", {}).get("type", "some shards did not answer")) == _MISSING:
            if self._catalogue.is_lost(index_width(partition.width)):
                raise IndexLostError("OpenSearch has lost the index, which waits for its rebuild")
            return None
        raise _unavailable(kind)

    def purge_all(self) -> None:
        with _translated():
            self._catalogue.drop_all()

    def purge(self, partition: IndexPartition) -> None:
        target = {"index": self._catalogue.every(index_width(partition.width)), "ignore_unavailable": True}
        body = {"query": {"term": {"scope": partition.scope}}, "max_docs": 10_000}
        with _translated():
            while True:
                self._client.indices.refresh(**target)  # Deleting by query sees only what a search sees.
                answer = self._client.delete_by_query(**target, body=body, routing=partition.scope, conflicts="proceed")
                if answer["failures"] or answer["timed_out"]:
                    raise _unavailable("some entries could not be deleted")
                if not answer["total"]:
                    return


def _id_suffix(partition: IndexPartition) -> str:
    return f"-{partition.epoch}" if partition.epoch else ""


def _bulks(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    bulk: list[bytes] = []
    for line in lines:
        if bulk and sum(map(len, bulk)) + len(line) > _BULK_BYTES:
            yield bulk
            bulk = []
        bulk.append(line)
    if bulk:
        yield bulk
