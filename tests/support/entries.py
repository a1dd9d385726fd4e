"""Index entries and parsed queries, made by hand."""

from datetime import UTC, datetime

import numpy as np

from memline.domain.ranking.index_entry import Features, IndexEntry, pack_features
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.text.terms import term, words
from memline.domain.text.variants import variants
from memline.domain.time import to_micros

WIDTH = 4
TODAY = datetime(2026, 6, 15, tzinfo=UTC)


def direction(cosine, axis=1):
    """Return a unit vector at that cosine to a query's, which lies on the first axis."""
    vector = np.zeros(WIDTH, np.float32)
    vector[0], vector[axis] = cosine, (1 - cosine**2) ** 0.5
    return vector


def entry(ref, text="", cosines=(), *, sequence_number=1, axis=1, author="", time=TODAY, **features):
    """`cosines` has one for each passage, and none for a memory that is not embedded."""
    terms = np.array([term(word) for word in words(f"{author} {text}")], np.uint64)
    vectors = np.array([direction(cosine, axis) for cosine in cosines], np.float32).reshape(-1, WIDTH)
    usual = Features(
        thread=0, time=to_micros(time), arrival=0, importance=0.5, author_terms=len(words(author)), flags=0
    )
    return IndexEntry(
        ref,
        sequence_number,
        terms,
        vectors,
        pack_features(usual._replace(**features)),
        variants=np.array(variants(text), np.uint64),
    )


def asking(text=""):
    return ParsedQuery.by_text(text, direction(1.0), TODAY)
