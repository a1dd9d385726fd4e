"""Answering a query."""

import numpy as np

from memline.domain.diversity import diversify
from memline.domain.errors import InvalidInputError, UnavailableError
from memline.domain.filter_syntax import parse_filter
from memline.domain.ranking import Probe
from memline.domain.terms import MAX_QUERY_TERMS, query_terms
from memline.domain.vectors import Vectors, unit
from memline.ports import Ports
from memline.ports.embedder import EmbeddingRefusedError
from memline.service.cursors import AnswerBudget
from memline.service.embedding import embed_query
from memline.service.read import attach_vectors
from memline.service.search import Search, Wanted
from memline.service.spaces import Space
from memline.wire.queries import Hit, QueryRequest, QueryResult


def query_memories(ports: Ports, space: Space, request: QueryRequest) -> QueryResult:
    """Answer from whatever works, naming what did not. With an outage and no hits, raise instead."""
    if not space.width:
        return QueryResult(hits=[], pending=0, degraded=[])
    vector, outage = _query_vector(ports, space, request)
    mode = "keyword" if vector is None else request.mode
    terms = query_terms(request.text or "")[:MAX_QUERY_TERMS] if mode != "vector" else []
    count = max(request.k, request.mmr.fetch_k) if request.mmr else request.k
    probe = Probe(np.array(terms, dtype=np.uint64), vector)

    search = Search(ports, space, with_vectors=vector is not None)
    search.spot.outage = search.spot.outage or outage
    ranked = search.find(Wanted(probe, mode, count, parse_filter(request.filter), request.min_similarity))
    if request.mmr:
        ranked = diversify(ranked, request.k, request.mmr.lambda_)
    hits = [Hit(**vars(search.memory(hit)), score=hit.score, similarity=hit.similarity) for hit in ranked]
    if request.include_vectors:
        attach_vectors(ports, space, hits, search.spot)

    if search.outages and not hits:
        cause = f" ({search.spot.outage})" if search.spot.outage else ""
        message = f"nothing was found, but the {' and the '.join(search.outages)} did not answer{cause}"
        raise UnavailableError(message, code="degraded", degraded=search.outages)
    return fitted(QueryResult(hits=hits, pending=search.pending, degraded=[*search.outages, *sorted(search.gaps)]))


def fitted(result: QueryResult) -> QueryResult:
    """Drop the last hits of an answer that Lambda could not return, and say so."""
    hits = list(filter(AnswerBudget().admits, result.hits))
    if len(hits) == len(result.hits):
        return result
    return result.model_copy(update={"hits": hits, "degraded": [*result.degraded, "answer_size"]})


def _query_vector(ports: Ports, space: Space, request: QueryRequest) -> tuple[Vectors | None, UnavailableError | None]:
    if request.vector:
        space.check_width(len(request.vector), "vector")
        return unit(request.vector), None
    if request.mode == "keyword" and request.min_similarity is None:
        return None, None
    space.check_embeds(ports.embedder, "vector")
    try:
        return embed_query(ports.embedder, request.text or ""), None
    except EmbeddingRefusedError as error:
        raise InvalidInputError(error.message, code=error.code, field="text") from None
    except UnavailableError as error:
        return None, error
