"""Builds the segment index, and a stack's choice between that and OpenSearch."""

from functools import partial
from typing import TYPE_CHECKING

from memline.adapters.segments.index import SegmentIndex
from memline.domain.limits import MIB
from memline.domain.time import Clock
from memline.ports.store import Store
from memline.settings import Settings

if TYPE_CHECKING:
    from memline.adapters.aws.index import StackIndex
    from memline.adapters.opensearch.index import OpenSearchIndex

NO_OPENSEARCH = "none"
"""Stands in the place of OpenSearch's URL."""

SPACE_BYTES_ON_LAMBDA = 256 * MIB
"""How large one space's segments may be without OpenSearch. A cold function downloads them for its first query."""

_CACHE_MIB = 512


def segment_index(store: Store, clock: Clock, settings: Settings, partition_limit: int | None = None) -> SegmentIndex:
    cache_bytes = settings.count("MEMLINE_INDEX_CACHE_MIB", _CACHE_MIB) * MIB
    return SegmentIndex(store, clock, cache_bytes, partition_limit)


def stack_index(store: Store, clock: Clock, settings: Settings) -> "StackIndex":
    from memline.adapters.aws.index import StackIndex

    url = settings.required("MEMLINE_OPENSEARCH_URL")
    segments = segment_index(store, clock, settings, SPACE_BYTES_ON_LAMBDA)
    return StackIndex(store, clock, segments, None if url == NO_OPENSEARCH else url, partial(_connect, store, settings))


def _connect(store: Store, settings: Settings, url: str) -> "OpenSearchIndex":
    from memline.adapters.opensearch.catalogue import Catalogue
    from memline.adapters.opensearch.index import OpenSearchIndex, opensearch_client

    client = opensearch_client(url)
    catalogue = Catalogue(
        client,
        (settings.optional("MEMLINE_INDEX_PREFIX") or "memline").lower(),
        store,
        shards=settings.count("MEMLINE_INDEX_SHARDS", 1),
        refresh=settings.optional("MEMLINE_INDEX_REFRESH") or "1s",
    )
    return OpenSearchIndex(client, catalogue)
