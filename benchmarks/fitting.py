"""Fits the ranking's weights: a softmax over each question's candidates, solved by Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.datasets import Conversation
from memline.domain.candidates import Mask
from memline.domain.keywords import Scores
from memline.domain.probe import Probe
from memline.domain.signals import signals
from memline.domain.weights import WEIGHTS
from memline.service.access import DEFAULT_TENANT
from memline.service.embedding import embed_query
from memline.service.search import Search, Wanted
from memline.service.spaces import find_space
from memline.wiring.embedded import open_folder

SIGNALS = tuple(WEIGHTS)
FOLDS = 5

_SHARES = {"LoCoMo": 0.75, "BEAM": 0.25}
"""How much each set counts. BEAM has a tenth of the questions, and at equal shares its noise would decide."""

_RIDGE = 2e-4
_STEPS = (0.5, 0.5, 0.5, 1, 1, 1, 1, 1, 1)


@dataclass(frozen=True)
class Case:
    """One question's candidates, as the service would rank them."""

    dataset: str
    fold: int
    values: Scores
    """A row for each candidate, and a column for each signal."""
    relevant: Mask
    evidence: int

    def recall(self, weights: Scores) -> float:
        return int(self.relevant[np.argsort(-(self.values @ weights))[:10]].sum()) / self.evidence


def collect(folder: Path, datasets: dict[str, list[Conversation]]) -> list[Case]:
    """Read the cases from a data folder that holds the conversations."""
    opened, cases = open_folder(folder), []
    ports = opened.ports
    for dataset, conversations in datasets.items():
        for number, conversation in enumerate(conversations):
            space = find_space(ports.store, DEFAULT_TENANT, conversation.name)
            for question in conversation.questions:
                probe = Probe.by_text(question.text, embed_query(ports.embedder, question.text)[0], datetime.now(UTC))
                candidates, anchors = Search(ports, [space], with_vectors=True).pool(Wanted(probe, "hybrid", 10))
                found, absent = signals(candidates, anchors, probe), np.zeros(len(candidates.entries))
                values = np.stack([found.get(name, absent) for name in SIGNALS], axis=1)
                evidence = set(map(space.scope.ref, question.evidence))
                relevant = np.array([entry.ref in evidence for entry in candidates.entries])
                cases.append(Case(dataset, number % FOLDS, values, relevant, len(evidence)))
    opened.database.close()
    return cases


def fit(cases: Sequence[Case], without: Sequence[str] = ()) -> Scores:
    counts = {dataset: sum(case.dataset == dataset for case in cases) for dataset in _SHARES}
    cases = [case for case in cases if case.relevant.any()]
    values = np.concatenate([case.values for case in cases]) * [name not in without for name in SIGNALS]
    targets = np.concatenate([case.relevant / case.relevant.sum() for case in cases])
    stakes = np.array([_SHARES[c.dataset] / counts[c.dataset] * c.relevant.sum() / c.evidence for c in cases])
    sizes = np.array([len(case.relevant) for case in cases])
    starts, case_of = sizes.cumsum() - sizes, np.repeat(np.arange(len(cases)), sizes)
    weights = np.zeros(len(SIGNALS))
    for step in _STEPS:
        scores = values @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[case_of])
        chances = odds / np.add.reduceat(odds, starts)[case_of]
        expected = np.add.reduceat(values * chances[:, None], starts)
        slope = values.T @ ((chances - targets) * stakes[case_of]) + _RIDGE * weights
        curvature = (values.T * chances * stakes[case_of]) @ values - (expected.T * stakes) @ expected
        weights -= step * np.linalg.solve(curvature + _RIDGE * np.eye(len(weights)), slope)
    return weights


def cross_validated(cases: Sequence[Case], without: Sequence[str] = ()) -> dict[str, float]:
    """Return each set's recall, with every conversation ranked by weights that were fitted on the other folds."""
    weights = {
        fold: fit([case for case in cases if case.fold != fold], without) for fold in {case.fold for case in cases}
    }
    return {
        dataset: mean(case.recall(weights[case.fold]) for case in cases if case.dataset == dataset)
        for dataset in dict.fromkeys(case.dataset for case in cases)
    }


def write_weights(cases: Sequence[Case], path: Path) -> None:
    """Scale them so that similarity counts 1, which makes a score read like a cosine."""
    weights = dict(zip(SIGNALS, fit(cases).tolist(), strict=True))
    lines = "".join(f'    "{name}": {weight / weights["similarity"]:.3f},\n' for name, weight in weights.items())
    path.write_text(f'"""What each signal counts for. `make fit` writes this file."""\n\nWEIGHTS = {{\n{lines}}}\n')
