"""What a chat model makes of the model-labelled cases, and what then reaches the block, beside no model at all."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import memline
from benchmarks.labelled import read_rows
from benchmarks.prompt_cases import Half, half_of
from benchmarks.report import table

_POLL_SECONDS = 0.2


class Sample(NamedTuple):
    """One space: a changed fact, a standing need, and a turn that states nothing."""

    earlier: str
    later: str
    about_change: str
    need: str
    about_need: str
    filler: str


def _samples(half: Half, count: int) -> list[Sample]:
    changed, needs, fillers = (half_of(read_rows(name), half) for name in ("changed_facts", "standing_needs", "filler"))
    every = [
        Sample._make([*case, *need, filler[0]]) for case, need, filler in zip(changed, needs, fillers, strict=False)
    ]
    return every[:: max(len(every) // count, 1)][:count]


def _turn(id: str, content: str, day: str) -> dict[str, Any]:
    return {"id": id, "content": content, "role": "user", "occurred_at": day}


def _load(client: memline.Client, space: str, sample: Sample) -> None:
    """Add the later turn once the others have been read, so that its fact meets stored ones."""
    first = [_turn(id, getattr(sample, id), "2024-01-08") for id in ("earlier", "filler", "need")]
    for turns in (first, [_turn("later", sample.later, "2024-09-02")]):
        client.add(space, turns)
        while client.stats(space).pending or client.facts.status(space).pending:
            if reason := client.facts.status(space).waiting_for:
                raise SystemExit(f"The facts are held up: {reason}")
            time.sleep(_POLL_SECONDS)


def _shown(client: memline.Client, space: str, request: str) -> list[str]:
    """Return the turn behind each line of the block."""
    return [hit.sources[0] if hit.sources else hit.id for hit in client.recall(space, request).hits]


def _block_measures(client: memline.Client, space: str, sample: Sample) -> Iterator[tuple[str, bool]]:
    shown = _shown(client, space, sample.about_change)
    is_last = "later" in shown and "earlier" not in shown[shown.index("later") :]
    yield "the later turn or its fact is in the block, and last", is_last
    yield "the need or its fact is in the block", "need" in _shown(client, space, sample.about_need)
    in_profile = {source for fact in client.profile(space).facts for source in fact.sources}
    yield "the profile has the later turn and not the earlier", "later" in in_profile and "earlier" not in in_profile
    yield "the profile has the need", "need" in in_profile


def _fact_measures(client: memline.Client, space: str) -> Iterator[tuple[str, bool]]:
    facts = list(client.list(space, filter={"role": "fact"}))

    def of(turn: str) -> list[memline.Memory]:
        return [fact for fact in facts if fact.sources and fact.sources[0] == turn]

    for turn in ("earlier", "later", "need"):
        yield f"the {turn} turn gave a fact", bool(of(turn))
    yield "the earlier turn's fact was superseded", any(fact.superseded_at for fact in of("earlier"))
    yield "wrong: the need's fact was superseded", any(fact.superseded_at for fact in of("need"))
    yield "wrong: the filler gave a fact", bool(of("filler"))
    yield "wrong: a turn failed", bool(client.facts.failed(space))


def report(client: memline.Client, half: Half, count: int) -> None:
    """Print in how many spaces each measure holds. No measure judges whether a fact's wording is right."""
    samples, plain, with_model = _samples(half, count), dict[str, int](), dict[str, int]()
    for number, sample in enumerate(samples):
        for totals, space in ((plain, f"plain-{half[0]}-{number}"), (with_model, f"facts-{half[0]}-{number}")):
            client.erase(space)  # A kept folder may hold another model's facts.
            if totals is with_model:
                client.facts.enable(space)
            _load(client, space, sample)
            measures = list(_fact_measures(client, space)) if totals is with_model else []
            for name, holds in (*measures, *_block_measures(client, space, sample)):
                totals[name] = totals.get(name, 0) + int(holds)
    rows = [(name, plain.get(name, ""), total) for name, total in with_model.items()]
    table(f"Facts in {len(samples)} spaces, {half} half", ("measure", "no model", "with the model"), rows)
