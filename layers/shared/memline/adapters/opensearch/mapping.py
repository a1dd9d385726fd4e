"""The OpenSearch indexes: one for each of a few vector widths, shared by all tenants."""

from typing import Any

import numpy as np

from memline.domain.vectors import Vectors
from memline.ports.index import IndexPartition

FORMAT = 2
FIRST_WITH_STATEMENTS = 2

WIDTHS = (128, 384, 768, 1024, 1536, 3072)
"""A narrower vector is padded with zeros, which keeps its cosines."""

# Built-in BM25 counts every tenant's documents. Terms carry their space, so this depends on that space alone.
# It only picks candidates: the core scores them with the space's exact statistics.
_KEYWORD_SCORE = """
double rarity = Math.log(1.0 + 1000.0 / term.docFreq);
return query.boost * rarity * doc.freq / (doc.freq + 1.2 * Math.sqrt(doc.length / 60.0));
"""


def index_width(width: int) -> int:
    return next(fixed for fixed in WIDTHS if fixed >= width)


def space_term(partition: IndexPartition, term: int) -> str:
    """Return a term mixed with the space's hash, so that no two spaces share a term or its statistics."""
    return f"{int(partition.scope[:16], 16) ^ term:x}"


def padded(vectors: Vectors) -> Any:
    """Return vectors padded to the index's width.

    They only find candidates, so five digits do and halve the request.
    """
    padding = [(0, 0)] * (vectors.ndim - 1) + [(0, index_width(vectors.shape[-1]) - vectors.shape[-1])]
    return np.pad(vectors.astype(np.float64).round(5), padding).tolist()


def index_definition(width: int, *, shards: int, refresh: str, standby: bool = False) -> dict[str, Any]:
    # A domain with standby wants a copy in each of its three zones. A domain of one node has no place for a replica.
    replicas = {"number_of_replicas": 2} if standby else {"auto_expand_replicas": "0-1"}
    # Lucene filters inside the graph search and needs no native library.
    method = {
        "name": "hnsw",
        "engine": "lucene",
        "space_type": "cosinesimil",
        "parameters": {"m": 16, "ef_construction": 200},
    }
    vectors = {"type": "nested", "properties": {"vector": {"type": "knn_vector", "dimension": width, "method": method}}}
    return {
        "settings": {
            "index": {
                "knn": True,
                "number_of_shards": shards,
                **replicas,
                # Set explicitly, or an idle shard stops refreshing.
                "refresh_interval": refresh,
                # A removal's sequence number must outlast any indexer that is still holding an older write.
                "gc_deletes": "1h",
                "similarity": {"own_space": {"type": "scripted", "script": {"source": _KEYWORD_SCORE}}},
            }
        },
        "mappings": {
            "_meta": {"format": FORMAT},
            "dynamic": "strict",
            "_routing": {"required": True},
            "_source": {"enabled": False},
            "properties": {
                "scope": {"type": "keyword"},
                "entry": {"type": "binary", "store": True},
                "length": {"type": "integer", "index": False},
                "embedded": {"type": "boolean"},
                "thread": {"type": "keyword", "doc_values": False},
                "time": {"type": "long"},
                "arrival": {"type": "long"},
                "dated": {"type": "boolean"},
                "terms": {
                    "type": "text",
                    "analyzer": "whitespace",
                    "index_options": "freqs",
                    "similarity": "own_space",
                },
                "facts": {"type": "keyword", "doc_values": False},
                "passages": vectors,
                "statements": vectors,
            },
        },
    }
