"""The index, in OpenSearch: k-NN over passages, and keywords."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from opensearchpy import OpenSearch, OpenSearchException, TransportError, Urllib3AWSV4SignerAuth

from memline.adapters.aws import searches
from memline.adapters.aws.facts import Query, facts
from memline.adapters.aws.mapping import FORMAT, index_definition, index_width, padded, space_term
from memline.domain.entry import Entry, Flag
from memline.domain.errors import InvalidInputError, MemlineError, TooLargeError, UnavailableError, newer_format
from memline.domain.filters import Filter
from memline.domain.limits import MIB
from memline.domain.probe import Probe
from memline.ports.index import Change, Nominees, Shelf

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
    def __init__(self, client: OpenSearch, prefix: str, *, shards: int = 1, refresh: str = "1s") -> None:
        self._client, self._prefix, self._shards, self._refresh = client, prefix, shards, refresh
        self._ready: set[str] = set()

    def _alias(self, shelf: Shelf) -> str:
        return f"{self._prefix}-{index_width(shelf.width)}"

    def apply(self, changes: Sequence[Change]) -> dict[int, MemlineError]:
        if any(change.entry is None for change in changes):
            self._ready.clear()  # A removal cannot require an alias, and would create a missing index under its name.
        with _translated():
            for shelf in {change.shelf for change in changes}:
                self._prepare(shelf)
            outcomes = [outcome for lines in _bulks(map(self._lines, changes)) for outcome in self._bulk(lines)]
        return {position: error for position, error in enumerate(outcomes) if error}

    def _bulk(self, lines: list[bytes]) -> list[MemlineError | None]:
        try:
            answer = self._client.bulk(body=b"".join(lines), refresh="wait_for")
        except TransportError as error:
            if error.status_code != 413 or len(lines) > 1:
                raise
            return [TooLargeError("its entry is larger than this OpenSearch takes in a request")]
        return [self._error(outcome) for item in answer["items"] for outcome in item.values()]

    def _error(self, outcome: dict[str, Any]) -> MemlineError | None:
        if "error" not in outcome or outcome["status"] == 409:  # A conflict means that a later write is there.
            return None
        self._ready.clear()
        kind = outcome["error"]["type"]
        return (
            InvalidInputError(f"OpenSearch refused its entry: {kind}")
            if kind.endswith("parsing_exception")
            else _unavailable(kind)
        )

    def _prepare(self, shelf: Shelf) -> None:
        if (alias := self._alias(shelf)) in self._ready:
            return
        if not self._client.indices.exists_alias(name=alias):
            definition = index_definition(index_width(shelf.width), shards=self._shards, refresh=self._refresh)
            try:
                self._client.indices.create(index=f"{alias}-v{FORMAT}", body={**definition, "aliases": {alias: {}}})
            except TransportError as error:
                if error.error != "resource_already_exists_exception":
                    raise
        for name, index in self._client.indices.get_mapping(index=alias).items():
            if (found := index["mappings"].get("_meta", {}).get("format", 0)) > FORMAT:
                raise newer_format(f"the index {name}", found, FORMAT)
        self._ready.add(alias)

    def _lines(self, change: Change) -> bytes:
        shelf, entry = change.shelf, change.entry
        target = {"_index": self._alias(shelf), "_id": change.ref, "routing": shelf.scope}
        target |= {"version": change.serial, "version_type": "external_gte"}  # type: ignore[dict-item]
        if entry is None:
            return json.dumps({"delete": target}).encode() + b"\n"
        document = {
            "scope": shelf.scope,
            "entry": base64.b64encode(entry.pack()).decode(),
            "length": len(entry.terms),
            "embedded": len(entry.vectors) > 0,
            "thread": f"{entry.traits.thread:x}",
            "time": entry.traits.time,
            "arrival": entry.traits.arrival,
            "dated": bool(entry.traits.flags & Flag.DATED),
            "terms": " ".join(space_term(shelf, term) for term in entry.terms.tolist()),
            "facts": facts(shelf.scope, change.fields or {}),
            "passages": [{"vector": vector} for vector in padded(entry.vectors)],
        }
        # Without require_alias, a deleted index would come back with a guessed mapping.
        action = {"index": {**target, "require_alias": True}}
        return f"{json.dumps(action)}\n{json.dumps(document, separators=(',', ':'))}\n".encode()

    def search(self, shelf: Shelf, probe: Probe, filter: Filter | None, limit: int) -> Nominees | None:
        asked = searches.nominating(shelf, probe, filter, limit)
        responses = self._ask(shelf, list(asked.values()))
        return None if responses is None else searches.nominees(dict(zip(asked, responses, strict=True)), limit)

    def around(self, shelf: Shelf, entries: Sequence[Entry], reach: int, filter: Filter | None) -> list[Entry]:
        return searches.entries(*self._ask(shelf, searches.surrounding(shelf, entries, reach, filter)) or ())

    def _ask(self, shelf: Shelf, asked: list[Query]) -> list[dict[str, Any]] | None:
        header = {"index": self._alias(shelf), "routing": shelf.scope}
        body = "".join(f"{json.dumps(header)}\n{json.dumps(search)}\n" for search in asked)
        with _translated():
            responses: list[dict[str, Any]] = self._client.msearch(body=body, request_timeout=_SEARCH_SECONDS)[
                "responses"
            ]
        for response in responses:
            if response.get("error", {}).get("type") == _MISSING:
                return None
            if "error" in response or response["timed_out"] or response["_shards"]["failed"]:
                raise _unavailable(response.get("error", {}).get("type", "some shards did not answer"))
        return responses

    def purge(self, shelf: Shelf) -> None:
        target = {"index": self._alias(shelf), "ignore_unavailable": True}
        body = {"query": {"term": {"scope": shelf.scope}}, "max_docs": 10_000}
        with _translated():
            while True:
                self._client.indices.refresh(**target)  # Deleting by query sees only what a search sees.
                answer = self._client.delete_by_query(**target, body=body, routing=shelf.scope, conflicts="proceed")
                if answer["failures"] or answer["timed_out"]:
                    raise _unavailable("some entries could not be deleted")
                if not answer["total"]:
                    return


def _bulks(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    bulk: list[bytes] = []
    for line in lines:
        if bulk and sum(map(len, bulk)) + len(line) > _BULK_BYTES:
            yield bulk
            bulk = []
        bulk.append(line)
    yield bulk
