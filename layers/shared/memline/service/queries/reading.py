"""Reads a query's text with the help of the service's own embedder."""

from dataclasses import replace

from memline.domain.ranking.parsed_query import ParsedQuery, readable
from memline.domain.statements.intent import read_intent
from memline.ports.embedder import Embedder
from memline.service.indexing.embedding import query_passage

ENOUGH_TO_READ = 0.8
"""The share of a text from which the model counts as reading it."""

UNREAD_HINT = (
    "The embedder cannot read this language well, so keywords counted for more than meaning. "
    "`memline reembed multilingual` changes to one that can."
)


def with_meaning(parsed_query: ParsedQuery, text: str, embedder: Embedder) -> ParsedQuery:
    """Add what else the embedder can tell of a text that it has just embedded as the query's vector."""
    vector, (passage, _) = parsed_query.vector, query_passage(embedder, text)
    assert vector is not None
    share = embedder.readable_share(passage)
    intent = read_intent(readable(text), vector if share >= ENOUGH_TO_READ else None, embedder.name)
    return replace(
        parsed_query,
        statement_vector=intent.statement_vector(vector),
        intent=intent,
        word_vectors=embedder.word_vectors(passage, "query"),
        trust=share**2,
        unread=share < ENOUGH_TO_READ and is_unread(embedder, passage),
    )


def is_unread(embedder: Embedder, text: str) -> bool:
    """Whether the model cannot read the text's letters. Another model would not help with its emoji."""
    letters = "".join(character if character.isalpha() else " " for character in text)
    return embedder.readable_share(letters) < ENOUGH_TO_READ
