"""Index entries and parsed queries, made by hand."""

from datetime import UTC, datetime

import numpy as np

from memline.domain.ranking.index_entry import Entry, Traits, pack_traits
from memline.domain.ranking.parsed_query import Probe
from memline.domain.text.terms import term, words
from memline.domain.time import to_micros

WIDTH = 4
TODAY = datetime(2026, 6, 15, tzinfo=UTC)


def direction(cosine, axis=1):
    """Return a unit vector at that cosine to a query's, which lies on the first axis."""
    vector = np.zeros(WIDTH, np.float32)
    vector[0], vector[axis] = cosine, (1 - cosine**2) ** 0.5
    return vector


def entry(ref, text="", cosines=(), *, serial=1, axis=1, author="", time=TODAY, **traits):
    """`cosines` has one for each passage, and none for a memory that is not embedded."""
    terms = np.array([term(word) for word in words(f"{author} {text}")], np.uint64)
    vectors = np.array([direction(cosine, axis) for cosine in cosines], np.float32).reshape(-1, WIDTH)
    usual = Traits(thread=0, time=to_micros(time), arrival=0, importance=0.5, author_terms=len(words(author)), flags=0)
    return Entry(ref, serial, terms, vectors, pack_traits(usual._replace(**traits)))


def asking(text=""):
    return Probe.by_text(text, direction(1.0), TODAY)
