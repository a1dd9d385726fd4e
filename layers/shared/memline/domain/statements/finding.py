"""Statements: the sentences in which a person says something lasting about themselves.

Each is a span of its memory, with a vector of its own. None of its text is copied.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memline.domain.digest import digest
from memline.domain.statements.classifiers import classifiers
from memline.domain.statements.phrasing import (
    asserted_length,
    has_statement_cue,
    is_acknowledgement,
    is_one_off_command,
    speaks_of_self,
    tells_of_change,
    wording_features,
)
from memline.domain.statements.sentences import CharacterSpan, own_sentences
from memline.domain.text.wording import wording
from memline.domain.vectors import Vectors

RULES_VERSION = 1
"""Raise it when stored memories should have their statements found again."""

CERTAIN = 0.5
"""The confidence from which a statement is in the profile. Recall also weighs less certain ones."""

MOST_PER_MEMORY = 16

_CLEAR_SUBJECT, _CLEAR_STATEMENT = 0.35, 0.75
_TRUST_WITHOUT_A_CUE = 0.55
_SEARCHED = 0.25
_POSSIBLE = 0.1
_WORTH_A_VECTOR = (0.15, 0.5)
"""The least chance by wording, for a text's likeliest sentence and for its others."""
_WORTH_A_VECTOR_IF_SIGNED = (0.5, 0.75)
_CHARACTERS_READ = 8000
_LONGEST_SENTENCE = 600
_LONGEST_NOTE = 200
_NOT_A_PERSON = frozenset({"assistant", "ai", "model", "bot", "tool", "function", "system", "developer"})

StatementRows = NDArray[Any]
"""An array of `row_type`. Stored, it is these rows' bytes."""


class Sentence(NamedTuple):
    """One that may be a statement."""

    span: CharacterSpan
    text: str
    """What it asserts: all of it, or the clause before a question."""
    features: list[str]
    by_wording: float
    certain: bool = False
    """Whether it is known to be a statement, so that no classifier is asked."""


@cache
def row_type(width: int) -> np.dtype[Any]:
    """Describe a statement. The first `asserted` characters of its sentence are what it says.

    `vector` times `scale` is a unit vector, or zeros where there is none. Repeats have equal fingerprints.
    """
    place = [("start", "<u2"), ("end", "<u2"), ("asserted", "<u2"), ("tells_of_change", "?")]
    return np.dtype(
        [*place, ("fingerprint", "<u8"), ("confidence", "<f4"), ("scale", "<f4"), ("vector", "i1", (width,))]
    )


def unpack_statements(packed: bytes, width: int) -> StatementRows:
    return np.frombuffer(packed, row_type(width))


def without_vectors(packed: bytes, width: int, new_width: int) -> bytes:
    """Return the rows as rows of another width, with no vectors."""
    rows = unpack_statements(packed, width)
    bare = np.zeros(len(rows), row_type(new_width))
    kept = [name for name in rows.dtype.names or () if name not in ("scale", "vector")]
    bare[kept] = rows[kept]
    return bare.tobytes()


def statement_vectors(rows: StatementRows) -> Vectors:
    vectors: Vectors = rows["vector"] * rows["scale"][:, None]
    return vectors


def is_searched(rows: StatementRows) -> NDArray[np.bool_]:
    """Return which statements an index should find a memory by. Doubtful ones would crowd out the real ones."""
    searched: NDArray[np.bool_] = (rows["scale"] > 0) & (rows["confidence"] >= _SEARCHED)
    return searched


def searched_vectors(packed: bytes, width: int) -> Vectors:
    rows = unpack_statements(packed, width)
    return statement_vectors(rows[is_searched(rows)])


def clear_subjects(rows: StatementRows, embedder: str | None) -> list[int | None]:
    """Return the number of each statement's subject, where it is plainly a statement and plainly on one subject."""
    if embedder != classifiers().embedder or rows["vector"].shape[1] != classifiers().subject.by_vector.shape[1]:
        return [None] * len(rows)
    chances = classifiers().subject.chances((), statement_vectors(rows))
    clear = (chances.max(axis=1) >= _CLEAR_SUBJECT) & (rows["confidence"] >= _CLEAR_STATEMENT)
    return [int(subject) if plain else None for subject, plain in zip(chances.argmax(axis=1), clear, strict=True)]


def is_person(role: str | None) -> bool:
    return (role or "").lower() not in _NOT_A_PERSON


def fingerprint(text: str) -> int:
    """Return a number that is the same for texts that say the same."""
    return int(digest(" ".join(wording(text)))[:16], 16)


def fact_as_statement(text: str) -> list[Sentence]:
    """Return the one statement that is a fact written by a chat model."""
    fact = text[:_LONGEST_SENTENCE]
    return [Sentence((0, len(fact)), fact, [], 1.0, certain=True)]


def possible_statements(text: str, *, signed: bool) -> list[Sentence]:
    """Return the sentences of a person's text whose wording makes them worth a vector, in order.

    The likeliest gets the benefit of the doubt; less so if the text is `signed` by an author, as talk between people
    is full of sentences that only sound like statements.
    """
    found = []
    for start, end in own_sentences(text[:_CHARACTERS_READ]):
        sentence = text[start : start + asserted_length(text[start:end])]
        # A note often leaves out its subject, as in "Allergic to peanuts".
        about_writer = len(text) <= _LONGEST_NOTE or speaks_of_self(sentence)
        if about_writer and end - start <= _LONGEST_SENTENCE and not is_acknowledgement(sentence):
            features = wording_features(sentence)
            if not is_one_off_command(features):
                news = not signed and len(text) <= _LONGEST_NOTE and tells_of_change(sentence)
                found.append(Sentence((start, end), sentence, features, _by_wording(features, news=news)))
    found.sort(key=lambda sentence: -sentence.by_wording)
    if found and found[0].text == text.strip() and not signed:
        return found  # It has its memory's vector, so a closer look costs nothing.
    first, others = _WORTH_A_VECTOR_IF_SIGNED if signed else _WORTH_A_VECTOR
    worthy = [one for one in found[:MOST_PER_MEMORY] if one.by_wording >= (first if one is found[0] else others)]
    return sorted(worthy)


def pack_statements(sentences: Sequence[Sentence], vectors: Vectors | None, embedder: str | None, width: int) -> bytes:
    """Return the rows of those that are statements. `vectors` has a unit vector for each sentence."""
    rows = np.zeros(len(sentences), row_type(width))
    for place, (row, sentence) in enumerate(zip(rows, sentences, strict=True)):
        row["start"], row["end"] = sentence.span
        row["asserted"], row["tells_of_change"] = len(sentence.text), tells_of_change(sentence.text)
        row["fingerprint"], row["confidence"] = fingerprint(sentence.text), sentence.by_wording
        if vectors is None:
            continue
        row["scale"] = np.abs(vectors[place]).max() / 127
        row["vector"] = np.rint(vectors[place] / row["scale"])
        if embedder == classifiers().embedder and not sentence.certain:
            chance = classifiers().statement.chances(sentence.features, vectors[place])[0]
            row["confidence"] = chance if sentence.by_wording else chance * _TRUST_WITHOUT_A_CUE
            if row["tells_of_change"]:  # News often names nobody, and shows what it is only beside what it outdates.
                row["confidence"] = max(row["confidence"], _SEARCHED)
    return rows[rows["confidence"] >= _POSSIBLE].tobytes()


def _by_wording(features: list[str], *, news: bool) -> float:
    """Return the chance that a sentence is a statement. Short `news` of a change is always worth searching."""
    if not (news or has_statement_cue(features)):
        return 0.0
    return max(float(classifiers().statement_by_wording.chances(features)[0]), _SEARCHED if news else 0.0)
