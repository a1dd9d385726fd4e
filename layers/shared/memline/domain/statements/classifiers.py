"""Small linear classifiers over a text's vector and wording. `make fit-recall` writes their weights."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from memline.domain.vectors import Vectors

GENERAL, PROFILE = "general", "profile"
"""Kinds of request, beside the subjects: one on which no statement bears, and one on which all do."""


@dataclass(frozen=True, eq=False)
class Linear:
    """A softmax regression. Wording features that it has no weights for count for nothing."""

    labels: list[str]
    bias: Vectors
    by_feature: dict[str, Vectors]
    by_vector: Vectors
    """A row for each label; no columns if the classifier reads wording alone."""

    def chances(self, features: Sequence[str], vector: Vectors | None = None) -> Vectors:
        """Return the probability of each label. `vector` may also hold a row for each of several texts."""
        scores = sum((self.by_feature[name] for name in features if name in self.by_feature), self.bias)
        if vector is not None:
            scores = scores + np.vecdot(vector[..., None, :], self.by_vector)
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        chances: Vectors = odds / odds.sum(axis=-1, keepdims=True)
        return chances


@dataclass(frozen=True, eq=False)
class Classifiers:
    embedder: str
    """The one whose vectors they were fitted on."""
    statement_by_wording: Linear
    statement: Linear
    subject: Linear
    request: Linear
    """Its labels are the subjects, in their order, and then `GENERAL` and `PROFILE`."""


@cache
def classifiers() -> Classifiers:
    fitted = json.loads(files(__package__).joinpath("classifiers.json").read_bytes())
    embedder = fitted.pop("embedder")
    return Classifiers(embedder, **{name: _linear(**weights) for name, weights in fitted.items()})


def _linear(
    labels: list[str], bias: list[float], by_feature: dict[str, list[float]], by_vector: list[list[float]]
) -> Linear:
    features = {name: np.array(weights, np.float32) for name, weights in by_feature.items()}
    return Linear(labels, np.array(bias, np.float32), features, np.array(by_vector, np.float32))
