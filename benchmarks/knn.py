"""How much of the exact ten nearest a real OpenSearch returns as candidates, under filters of several widths."""

import secrets
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.report import table
from benchmarks.synthetic import Synthetic
from infra.stack.opensearch import opensearch
from memline.adapters.opensearch.catalogue import Catalogue
from memline.adapters.opensearch.index import OpenSearchIndex, opensearch_client
from memline.domain.filters.syntax import parse_filter
from memline.domain.ranking.index_entry import Features, IndexEntry, pack_features
from memline.domain.ranking.meaning import CANDIDATES_PER_SEARCH
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.vectors import Vectors
from memline.ports.index import Change, IndexPartition
from memline.service.queries.search import current
from memline.service.storage.transactions import chunks
from memline.wiring.embedded import open_store

_PERCENTS = (100, 50, 10, 1)


def fill(index: OpenSearchIndex, index_partition: IndexPartition, vectors: Vectors, buckets: list[int]) -> None:
    features, terms = pack_features(Features(0, 0, 0, 0, 0, 0)), np.empty(0, np.uint64)
    changes = (
        Change(
            index_partition,
            str(n),
            1,
            IndexEntry(str(n), 1, terms, vector[None], features),
            {"metadata": {"bucket": buckets[n]}},
        )
        for n, vector in enumerate(vectors)
    )
    with click.progressbar(list(chunks(changes, 900)), label="Indexing") as batches:
        for batch in batches:
            if errors := index.apply(batch):
                raise SystemExit(f"OpenSearch refused an entry: {next(iter(errors.values()))}")


@click.command()
@click.option("--locomo", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--vectors", "count", type=click.IntRange(1000), default=100_000)
def main(locomo: Path, count: int) -> None:
    source = Synthetic(locomo)
    vectors, queries = source.vectors(count), source.embedder.embed(source.questions, "query")
    buckets, index_partition = (
        np.random.default_rng(1).integers(100, size=count),
        IndexPartition(secrets.token_hex(16), vectors.shape[1]),
    )
    rows = []
    with opensearch() as url, TemporaryDirectory() as folder, open_store(Path(folder)) as store:
        client, prefix = opensearch_client(url), f"memline-bench-{secrets.token_hex(4)}"
        index = OpenSearchIndex(client, Catalogue(client, prefix, store))
        fill(index, index_partition, vectors, buckets.tolist())
        for percent in _PERCENTS:
            selection, shares = current(parse_filter({"metadata.bucket": {"$lt": percent}})), []
            for query in queries:
                exact = np.argsort(-np.where(buckets < percent, vectors @ query, -2))[:10]
                index_result = index.search(
                    index_partition, ParsedQuery.by_vector(query), selection, CANDIDATES_PER_SEARCH
                )
                assert index_result
                shares.append(len({int(entry.ref) for entry in index_result.entries}.intersection(exact.tolist())) / 10)
            rows.append((f"{percent}%", mean(shares)))
        client.indices.delete(index=f"{prefix}-*")
    table(f"{count:,} vectors, {len(queries)} queries", ("the filter admits", "recall@10"), rows)


if __name__ == "__main__":
    main()
