"""Fits recall's classifiers on the model-labelled sentences, and writes their weights to the package."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.labelled import read_labelled
from benchmarks.report import table
from memline.domain.statements import classifiers
from memline.domain.statements.classifiers import GENERAL, PROFILE, Linear
from memline.domain.statements.phrasing import wording_features
from memline.domain.vectors import Vectors, unit
from memline.settings import Settings
from memline.wiring.embedders import DEFAULT, build_embedder

_FOLDS = 5
_STEPS = 400
_LEAST_USES = 4
"""A word that fewer sentences have gets no weight."""

_CUE_SCALE, _WORD_SCALE = 0.4, 0.15
"""Beside a unit vector. The smaller a feature, the more the ridge holds its weight back."""


@dataclass(frozen=True)
class Examples:
    labels: list[str]
    answers: Sequence[Sequence[str]]
    """The right labels of each text."""
    features: Sequence[Sequence[str]]
    vectors: Vectors
    ridge: float

    def only(self, rows: Sequence[int]) -> "Examples":
        answers, features = [self.answers[row] for row in rows], [self.features[row] for row in rows]
        return replace(self, answers=answers, features=features, vectors=self.vectors[list(rows)])


def fit(examples: Examples) -> Linear:
    """Minimise the cross-entropy with a ridge, by gradient descent with momentum."""
    uses = Counter(name for features in examples.features for name in features)
    names = sorted(name for name, count in uses.items() if count >= _LEAST_USES)
    scales = np.array([_CUE_SCALE if name.startswith("<") else _WORD_SCALE for name in names])
    present = np.array([[name in features for name in names] for features in map(set, examples.features)])
    inputs = np.hstack([np.ones((len(present), 1)), present * scales, examples.vectors])
    targets = np.array([[label in answer for label in examples.labels] for answer in examples.answers], np.float64)
    targets /= targets.sum(axis=1, keepdims=True)
    weights, velocity = np.zeros((2, inputs.shape[1], len(examples.labels)))
    for _ in range(_STEPS):
        odds = np.exp(inputs @ weights)
        slope = inputs.T @ (odds / odds.sum(axis=1, keepdims=True) - targets) / len(inputs) + examples.ridge * weights
        velocity = 0.95 * velocity - 2 * slope
        weights += velocity
    bias, by_feature, by_vector = np.split(weights, [1, 1 + len(names)])
    return Linear(examples.labels, bias[0], dict(zip(names, by_feature * scales[:, None], strict=True)), by_vector.T)


def cross_validated(examples: Examples) -> float:
    """Return how often the likeliest label is a right one, for texts that were left out of the fit."""
    rows, right = range(len(examples.answers)), 0
    for fold in range(_FOLDS):
        model = fit(examples.only([row for row in rows if row % _FOLDS != fold]))
        for row in rows[fold::_FOLDS]:
            likeliest = model.chances(examples.features[row], examples.vectors[row]).argmax()
            right += examples.labels[likeliest] in examples.answers[row]
    return right / len(rows)


def _as_json(model: Linear) -> dict[str, object]:
    def rounded(weights: Vectors) -> object:
        return weights.round(2).tolist()

    by_feature = {name: rounded(weights) for name, weights in model.by_feature.items()}
    return vars(model) | {"bias": rounded(model.bias), "by_feature": by_feature, "by_vector": rounded(model.by_vector)}


def main() -> None:
    embedder = build_embedder(DEFAULT, Settings())
    statements, others, requests = map(read_labelled, ("statements", "other_sentences", "requests"))
    subjects = list(dict.fromkeys(labels[0] for _, labels in statements))
    sentences, asked = [text for text, _ in statements + others], [text for text, _ in requests]
    vectors = unit(embedder.embed(sentences, "passage"))
    kinds = [["statement"]] * len(statements) + [["other"]] * len(others)
    statement = Examples(["statement", "other"], kinds, list(map(wording_features, sentences)), vectors, 3e-4)
    phrases = [(text, labels) for line, labels in read_labelled("subject_words") for text in line.split(" | ")]
    on_subjects = statements + phrases
    examples = {
        "statement_by_wording": replace(statement, vectors=vectors[:, :0], ridge=2e-4),
        "statement": statement,
        "subject": Examples(
            subjects,
            [labels for _, labels in on_subjects],
            [()] * len(on_subjects),
            unit(embedder.embed([text for text, _ in on_subjects], "passage")),
            2e-4,
        ),
        "request": Examples(
            [*subjects, GENERAL, PROFILE],
            [labels for _, labels in requests],
            [()] * len(requests),
            unit(embedder.embed(asked, "query")),
            2e-4,
        ),
    }
    fitted = {"embedder": embedder.name} | {name: _as_json(fit(found)) for name, found in examples.items()}
    text = json.dumps(fitted, indent=1)
    one_row_a_line = re.sub(r"\[[^\[\]{}]*\]", lambda row: "".join(row[0].split()), text)
    Path(classifiers.__file__).with_name("classifiers.json").write_text(one_row_a_line + "\n")
    rows = [(name, len(found.answers), cross_validated(found)) for name, found in examples.items()]
    table(f"Cross-validated in {_FOLDS} folds", ("classifier", "texts", "accuracy"), rows)


if __name__ == "__main__":
    main()
