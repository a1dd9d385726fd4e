"""Fits the ranking's weights: a softmax over each question's candidates, solved by Newton's method."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Conversation
from memline.domain.ranking import weights
from memline.domain.ranking.blend import RERANKED, ingredients
from memline.domain.ranking.candidates import Mask
from memline.domain.ranking.index_entry import IndexEntry
from memline.domain.ranking.keywords import Scores
from memline.domain.ranking.parsed_query import ParsedQuery
from memline.domain.ranking.signals import signals
from memline.ports import Ports
from memline.service.access import DEFAULT_TENANT
from memline.service.indexing.embedding import embed_query
from memline.service.queries.reading import with_meaning
from memline.service.queries.rerank import rerank_odds
from memline.service.queries.search import SearchOptions, SpaceSearch
from memline.service.storage.spaces import find_space
from memline.wiring.embedded import open_folder

FOLDS = 5

_SHARES = {"LoCoMo": 0.5, "BEAM": 0.15, "PrefEval": 0.1, "LifeBench": 0.25}
"""How much each set counts. LoCoMo has most of the questions. Chinese is only measured, as the model cannot read it."""

_OWN_TEMPERATURE = 0.8
_RIDGE = 2e-4
_STEPS = (0.5, 0.5, 0.5, 1, 1, 1, 1, 1, 1, 1, 1)


@dataclass(frozen=True)
class Case:
    """One question's candidates, as the service would rank them."""

    dataset: str
    fold: int
    names: Sequence[str]
    values: Scores
    """A row for each candidate, and a column for each name."""
    relevant: Mask
    evidence: int

    def recall(self, weights: Scores) -> float:
        return int(self.relevant[np.argsort(-(self.values @ weights))[:10]].sum()) / self.evidence


@dataclass(frozen=True)
class _Loss:
    """The cross-entropy of a softmax over each question's candidates, whose rows follow one another."""

    targets: Scores
    stakes: Scores
    """How much each question counts."""
    sizes: NDArray[np.intp]

    def newton_step(self, values: Scores, fitted: Scores) -> Scores:
        starts, case_of = self.sizes.cumsum() - self.sizes, np.repeat(np.arange(len(self.sizes)), self.sizes)
        scores, stakes = values @ fitted, self.stakes
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[case_of])
        chances = odds / np.add.reduceat(odds, starts)[case_of]
        expected = np.add.reduceat(values * chances[:, None], starts)
        slope = values.T @ ((chances - self.targets) * stakes[case_of]) + _RIDGE * fitted
        curvature = (values.T * chances * stakes[case_of]) @ values - (expected.T * stakes) @ expected
        return np.linalg.solve(curvature + _RIDGE * np.eye(len(fitted)), slope).astype(np.float64)


Stage = Callable[[Ports, SpaceSearch, str, ParsedQuery], tuple[list[IndexEntry], dict[str, Scores]]]


def first_stage(
    _: Ports, search: SpaceSearch, text: str, parsed_query: ParsedQuery
) -> tuple[list[IndexEntry], dict[str, Scores]]:
    pool = search.pool(SearchOptions(parsed_query, "hybrid", 10))
    found, entries = signals(pool, parsed_query).values, pool.candidates.entries
    return entries, {name: found.get(name, np.zeros(len(entries))) for name in weights.WEIGHTS}


def rerank_stage(
    ports: Ports, search: SpaceSearch, text: str, parsed_query: ParsedQuery
) -> tuple[list[IndexEntry], dict[str, Scores]]:
    hits = search.find(SearchOptions(parsed_query, "hybrid", RERANKED))
    if (odds := rerank_odds(ports, search, text, parsed_query.vector, hits)) is None:
        raise SystemExit("The reranker did not answer")
    return [hit.entry for hit in hits], {"score": np.array([hit.score for hit in hits]), **ingredients(hits, odds)}


def collect(folder: Path, datasets: dict[str, list[Conversation]], stage: Stage) -> list[Case]:
    """Read the cases from a data folder that holds the conversations."""
    opened, cases = open_folder(folder), []
    ports = opened.ports
    for dataset, conversations in datasets.items():
        for number, conversation in enumerate(conversations):
            space = find_space(ports.store, DEFAULT_TENANT, conversation.name)
            for place, question in enumerate(conversation.questions):
                text, vector = question.text, embed_query(ports.embedder, question.text)[0]
                parsed_query = ParsedQuery.by_text(text, vector, question.as_of or datetime.now(UTC))
                parsed_query = with_meaning(parsed_query, text, ports.embedder)
                entries, found = stage(ports, SpaceSearch(ports, [space], with_vectors=True), text, parsed_query)
                # A set of few conversations is split by runs of questions instead.
                fold = number % FOLDS if len(conversations) >= FOLDS else place * FOLDS // len(conversation.questions)
                evidence = set(map(space.scope.ref, question.evidence))
                relevant = np.array([entry.ref in evidence for entry in entries])
                values = np.stack(list(found.values()), axis=1)
                cases.append(Case(dataset, fold, list(found), values, relevant, len(evidence)))
    opened.database.close()
    return cases


def fit(cases: Sequence[Case], without: Sequence[str] = ()) -> Scores:
    """Return the weights. Each set has a temperature, which changes no order, between the common one and its own.

    With one for all, a hard set would use its own signals to make the scores less sure of themselves. With its own, it
    would overrate them.
    """
    counts = Counter(case.dataset for case in cases)
    cases = [case for case in cases if case.relevant.any() and case.dataset in _SHARES]
    values = np.concatenate([case.values for case in cases]) * [name not in without for name in cases[0].names]
    sizes = np.array([len(case.relevant) for case in cases])
    loss = _Loss(
        np.concatenate([case.relevant / case.relevant.sum() for case in cases]),
        np.array([_SHARES[c.dataset] / counts[c.dataset] * c.relevant.sum() / c.evidence for c in cases]),
        sizes,
    )
    in_set = np.repeat([[case.dataset == name for name in _SHARES] for case in cases], sizes, axis=0)
    fitted, sharpness = np.zeros(values.shape[1]), np.ones(len(_SHARES))
    for step in _STEPS:
        fitted -= step * loss.newton_step(values * (in_set @ sharpness**_OWN_TEMPERATURE)[:, None], fitted)
        if step == 1:
            sharpness -= loss.newton_step(in_set * (values @ fitted)[:, None], sharpness)
            sharpness /= sharpness.mean()
    return fitted


def cross_validated(cases: Sequence[Case], without: Sequence[str] = ()) -> dict[str, float]:
    """Return each set's recall, with every conversation ranked by weights that were fitted on the other folds."""
    fitted = {fold: fit([c for c in cases if c.fold != fold], without) for fold in {case.fold for case in cases}}
    return {
        dataset: mean(case.recall(fitted[case.fold]) for case in cases if case.dataset == dataset)
        for dataset in dict.fromkeys(case.dataset for case in cases)
    }


def adopt(cases: Sequence[Case], table: dict[str, float]) -> None:
    """Fit one of the package's tables of weights, and write them all. The first column counts 1."""
    fitted = fit(cases)
    scaled = dict(zip(cases[0].names, (fitted / fitted[0]).round(3).tolist(), strict=True))
    table.update({name: scaled[name] for name in table})
    text = '"""What each signal counts for. `make fit` writes this file."""\n'
    for title in ("WEIGHTS", "RERANK_WEIGHTS"):
        lines = "".join(f'    "{name}": {weight},\n' for name, weight in getattr(weights, title).items())
        text += f"\n{title} = {{\n{lines}}}\n"
    Path(weights.__file__).write_text(text)
