"""The signals that come from vectors. All but `similarity` correct it, and are 0 where their input is lacking."""

import numpy as np

from memline.domain.ranking.candidates import Candidates
from memline.domain.ranking.keywords import Scores
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.word_vectors import word_match
from memline.domain.statements.classifiers import classifiers
from memline.domain.statements.finding import statement_vectors, unpack_statements
from memline.domain.vectors import Vectors

CANDIDATES_PER_SEARCH = 50
"""How many candidates are asked of the index by vector, and again by keyword.

The same number of nearest candidates sets the scale for similarity.
"""

_USUAL_COSINE = 0.4
"""The typical cosine between two candidates, with the default model."""

_MOST_QUERY_WORDS = 16
_WORD_MATCH_PER_COSINE, _WORD_MATCH_PER_KEYWORDS = 0.3, 0.4
"""What a word match only repeats of `similarity` and `keywords`. Without it, those count in full for any embedder."""


def meaning(
    candidates: Candidates, parsed_query: ParsedQuery, shares: Scores, keywords: Scores
) -> tuple[dict[str, Scores], float]:
    """Return the signals, and the floor from which similarity is counted: that of the last of the nearest.

    `shares` has each term's share of the query's rarity, and `keywords` is the signal of that name.
    """
    similarity = candidates.similarity
    missing = np.isnan(similarity)
    nearest = (-similarity).argsort()[: min(CANDIDATES_PER_SEARCH, len(similarity) - int(missing.sum()))]
    if not (count := len(nearest)):
        return {"similarity": np.zeros(len(similarity))}, 0
    total = candidates.vectors[nearest].sum(axis=0)
    pairs = count * (count - 1) + CANDIDATES_PER_SEARCH
    usual = (float(total @ total) - count + _USUAL_COSINE * CANDIDATES_PER_SEARCH) / pairs
    # Some models put every text close to every other, and their small differences count for as much as large ones.
    scale = (1 - _USUAL_COSINE) / max(1 - usual, 0.15)
    if parsed_query.trust < 1:  # Or the model does so because it cannot read them.
        scale = min(scale, 1) * parsed_query.trust
    own = np.zeros(len(similarity))
    own[nearest] = 1
    found = {
        "similarity": similarity - similarity[nearest[-1]],
        "first_passage": candidates.first_passage - similarity,
        # Among few memories this fades, as being unlike the others says nothing there.
        "distinctness": (usual * (count - own) - (candidates.vectors @ total - own)) / CANDIDATES_PER_SEARCH,
    }
    if missing.any():
        for values in found.values():
            values[missing] = np.median(values[nearest])
    corrections = _by_words(candidates, parsed_query, shares, keywords / scale if scale else keywords)
    corrections |= _by_statements(candidates, parsed_query)
    found |= {name: np.where(np.isnan(values), 0, values) for name, values in corrections.items()}
    return {name: values * scale for name, values in found.items()}, float(similarity[nearest[-1]]) * scale


def _by_words(candidates: Candidates, parsed_query: ParsedQuery, shares: Scores, keywords: Scores) -> dict[str, Scores]:
    vectors, weights = _telling_words(candidates, parsed_query, shares)
    if not len(weights):
        return {}
    match = word_match([entry.word_vectors for entry in candidates.entries], vectors, weights)
    match -= _WORD_MATCH_PER_COSINE * candidates.similarity + _WORD_MATCH_PER_KEYWORDS * keywords
    known = ~np.isnan(match)
    return {"word_match": match - match[known].mean()} if known.any() else {}


def _telling_words(candidates: Candidates, parsed_query: ParsedQuery, shares: Scores) -> tuple[Vectors, Scores]:
    """Return the vectors of the query's rarest words that name no author, with weights that add up to 1."""
    if parsed_query.word_vectors is None:
        return np.zeros((0, 0), np.float32), np.zeros(0)
    share_of = dict(zip(parsed_query.terms.tolist(), shares.tolist(), strict=True))
    (rows,) = candidates.author_named.nonzero()
    lengths = candidates.features["author_terms"][rows].tolist()
    names = {
        candidates.entries[row].terms[:length].tobytes() for row, length in zip(rows.tolist(), lengths, strict=True)
    }
    share_of |= dict.fromkeys(np.frombuffer(b"".join(names), np.uint64).tolist(), 0)
    weights = np.array([share_of.get(word, 0.0) for word in parsed_query.word_vectors.terms.tolist()])
    rarest = (-weights).argsort(kind="stable")[: min(_MOST_QUERY_WORDS, np.count_nonzero(weights))]
    return parsed_query.word_vectors.vectors[rarest], weights[rarest] / max(weights[rarest].sum(), 1e-9)


def _by_statements(candidates: Candidates, parsed_query: ParsedQuery) -> dict[str, Scores]:
    intent, vector = parsed_query.intent, parsed_query.vector
    packed = [entry.statements for entry in candidates.entries]
    if intent is None or vector is None or not any(packed):
        return {}
    rows = unpack_statements(b"".join(packed), len(vector))
    counts = np.fromiter(map(len, packed), np.intp, len(packed)) // rows.itemsize
    stating, vectors = counts > 0, statement_vectors(rows)

    def best(values: Vectors) -> Scores:
        found = np.full(len(packed), np.nan)
        found[stating] = np.maximum.reduceat(values, (counts.cumsum() - counts)[stating])
        return found

    found = {"statement": np.maximum(best(np.vecdot(vectors, vector)) - candidates.similarity, 0)}
    if intent.seeks_advice and intent.subjects is not None:
        subjects = classifiers().subject.chances((), vectors)
        found["standing_need"] = best(np.vecdot(subjects, np.sqrt(intent.subjects)) * rows["confidence"])
    return found
