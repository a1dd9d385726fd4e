"""Fits the ranking's weights: a softmax over each question's candidates, solved by Newton's method."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import numpy as np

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
from memline.service.queries.rerank import rerank_odds
from memline.service.queries.search import SearchOptions, SpaceSearch
from memline.service.storage.spaces import find_space
from memline.wiring.embedded import open_folder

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
    names: Sequence[str]
    values: Scores
    """A row for each candidate, and a column for each name."""
    relevant: Mask
    evidence: int

    def recall(self, weights: Scores) -> float:
        return int(self.relevant[np.argsort(-(self.values @ weights))[:10]].sum()) / self.evidence


Stage = Callable[[Ports, SpaceSearch, str, ParsedQuery], tuple[list[IndexEntry], dict[str, Scores]]]


def first_stage(
    _: Ports, search: SpaceSearch, text: str, parsed_query: ParsedQuery
) -> tuple[list[IndexEntry], dict[str, Scores]]:
    candidates, anchors = search.pool(SearchOptions(parsed_query, "hybrid", 10))
    found = signals(candidates, anchors, parsed_query)
    return candidates.entries, {name: found.get(name, np.zeros(len(candidates.entries))) for name in weights.WEIGHTS}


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
            for question in conversation.questions:
                parsed_query = ParsedQuery.by_text(
                    question.text, embed_query(ports.embedder, question.text)[0], datetime.now(UTC)
                )
                entries, found = stage(
                    ports, SpaceSearch(ports, [space], with_vectors=True), question.text, parsed_query
                )
                evidence = set(map(space.scope.ref, question.evidence))
                relevant = np.array([entry.ref in evidence for entry in entries])
                values = np.stack(list(found.values()), axis=1)
                cases.append(Case(dataset, number % FOLDS, list(found), values, relevant, len(evidence)))
    opened.database.close()
    return cases


def fit(cases: Sequence[Case], without: Sequence[str] = ()) -> Scores:
    counts = Counter(case.dataset for case in cases)
    cases = [case for case in cases if case.relevant.any()]
    values = np.concatenate([case.values for case in cases]) * [name not in without for name in cases[0].names]
    targets = np.concatenate([case.relevant / case.relevant.sum() for case in cases])
    stakes = np.array([_SHARES[c.dataset] / counts[c.dataset] * c.relevant.sum() / c.evidence for c in cases])
    sizes = np.array([len(case.relevant) for case in cases])
    starts, case_of = sizes.cumsum() - sizes, np.repeat(np.arange(len(cases)), sizes)
    fitted = np.zeros(values.shape[1])
    for step in _STEPS:
        scores = values @ fitted
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[case_of])
        chances = odds / np.add.reduceat(odds, starts)[case_of]
        expected = np.add.reduceat(values * chances[:, None], starts)
        slope = values.T @ ((chances - targets) * stakes[case_of]) + _RIDGE * fitted
        curvature = (values.T * chances * stakes[case_of]) @ values - (expected.T * stakes) @ expected
        fitted -= step * np.linalg.solve(curvature + _RIDGE * np.eye(len(fitted)), slope)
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
