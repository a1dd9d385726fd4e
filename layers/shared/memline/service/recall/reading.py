"""Turns a recall's text into what the search and the rules work with."""

from collections.abc import Sequence

from memline.domain.errors import InvalidInputError, UnavailableError
from memline.domain.ranking.parsed_query import ParsedQuery, readable
from memline.domain.recall.request import UNRELATED_TEXTS, ParsedRequest, baseline
from memline.domain.statements.classifiers import classifiers
from memline.domain.statements.intent import read_intent
from memline.domain.time import from_micros
from memline.domain.vectors import Vectors, unit
from memline.ports import Ports
from memline.ports.embedder import Embedder, EmbeddingRefusedError
from memline.service.indexing.embedding import embed_query
from memline.service.indexing.reembedding import check_comparable
from memline.service.queries.reading import with_meaning
from memline.service.storage.spaces import Space
from memline.wire.recall import RecallRequest


def read_request(
    ports: Ports, spaces: Sequence[Space], request: RecallRequest
) -> tuple[ParsedRequest, bool, UnavailableError | None]:
    """Return the request as read, whether part of its text was left out, and the outage that left it no vector.

    In a space whose vectors come from its callers, only keywords can be used.
    """
    vector, cut, base, outage = None, False, 0.0, None
    if not any(space.supplied for space in spaces):
        try:
            check_comparable(ports, spaces)
            vector, cut, base = _embed(ports.embedder, request.text)
        except EmbeddingRefusedError as error:
            raise InvalidInputError(error.message, code=error.code, field="text") from None
        except UnavailableError as error:
            outage = error
    text = readable(request.text)
    query = ParsedQuery.by_text(request.text, vector, request.as_of or from_micros(ports.clock.now()))
    if vector is not None:
        query = with_meaning(query, request.text, ports.embedder)
    intent = query.intent or read_intent(text, None, ports.embedder.name)
    return ParsedRequest(text, query, intent, base), cut or query.cut, outage


def _embed(embedder: Embedder, text: str) -> tuple[Vectors, bool, float]:
    vector, cut = embed_query(embedder, text)
    if embedder.name == classifiers().embedder:
        return vector, cut, 0.0
    return vector, cut, baseline(vector, unit(embedder.embed(UNRELATED_TEXTS, "passage")))
